"""The arguments of `inward assistant …`."""

from argparse import ArgumentParser

from inward.cli import whole_number


def for_describe(parser: ArgumentParser) -> None:
    parser.add_argument("--engine", help="default: engine in [assistant], else embedded")


def for_deploy(parser: ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="an edited copy of `assistant document`")
    for_describe(parser)


def for_route(parser: ArgumentParser) -> None:
    parser.add_argument("hash", metavar="HASH", help="a content hash, or its start")
    for_describe(parser)


def for_start(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("words", nargs="*", metavar="OBJECTIVE", help="the opening request")
    add("--objective", help="the same, as a flag")
    add("--repo", metavar="DIR", help="the folder to work from (default: none, scratch mode)")
    add("--input", metavar="JSON", help="the inputs, as the descriptor's input_schema has them")
    add("--model", help="default: the routed version's")
    add("--profile", help="default: the routed version's, else the first that accepts the model")
    for_describe(parser)


def for_chat(parser: ArgumentParser) -> None:
    for_start(parser)
    parser.add_argument("--session", metavar="ID", help="resume this one")


def for_status(parser: ArgumentParser) -> None:
    parser.add_argument("id", metavar="ID")
    for_describe(parser)


def for_continue(parser: ArgumentParser) -> None:
    for_status(parser)
    add = parser.add_argument
    add("words", nargs="*", metavar="MESSAGE", help="the next prompt")
    add("--message", help="the same, as a flag")
    add("--end", action="store_true", help="end the session, once earlier messages are answered")
    add("--input", metavar="JSON", help="the signal's fields, as the descriptor has them")


def for_list(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--limit", type=whole_number(1), default=50, metavar="N", help="default: 50"
    )
    for_describe(parser)


for_document = for_install = for_versions = for_worker = for_describe
