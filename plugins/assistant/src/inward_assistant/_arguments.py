"""The arguments of `inward assistant …`."""

from argparse import Action, ArgumentParser

import inward
from inward.cli import offer_names, whole_number


def _offer_sessions(argument: Action) -> None:
    known = inward.deferred("inward_assistant._commands:session_ids")
    offer_names(argument, known, whole_id="ses_[0-9a-f]{12}")


def configure_describe(parser: ArgumentParser) -> None:
    parser.add_argument("--engine", help="default: engine in [assistant], else embedded")


def configure_document(parser: ArgumentParser) -> None:
    parser.add_argument("hash", nargs="?", metavar="HASH", help="a version in the catalog")
    configure_describe(parser)


def configure_deploy(parser: ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="an edited copy of `assistant document`")
    configure_describe(parser)


def configure_route(parser: ArgumentParser) -> None:
    parser.add_argument("hash", metavar="HASH", help="a content hash, or its start")
    configure_describe(parser)


def configure_start(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("words", nargs="*", metavar="OBJECTIVE", help="the opening request")
    add("--repo", "--source", metavar="DIR", help="the folder to work from (default: none)")
    add("--input", metavar="JSON", help="the inputs, as the descriptor's input_schema has them")
    add("--model", help="default: the routed version's")
    add("--profile", help="default: the routed version's, else the first that accepts the model")
    configure_describe(parser)


def configure_chat(parser: ArgumentParser) -> None:
    configure_start(parser)
    _offer_sessions(parser.add_argument("--session", metavar="ID", help="resume this one"))


def configure_status(parser: ArgumentParser) -> None:
    _offer_sessions(parser.add_argument("id", metavar="ID"))
    configure_describe(parser)


def configure_continue(parser: ArgumentParser) -> None:
    configure_status(parser)
    add = parser.add_argument
    add("words", nargs="*", metavar="MESSAGE", help="the next prompt")
    add("--end", action="store_true", help="end the session, once earlier messages are answered")
    add("--input", metavar="JSON", help="the signal's fields, as the descriptor has them")


def configure_list(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--limit", type=whole_number(least=1), default=50, metavar="N", help="default: 50"
    )
    configure_describe(parser)


def configure_worker(parser: ArgumentParser) -> None:
    add = parser.add_argument
    port = whole_number(least=0, most=65_535)
    add("--metrics-port", type=port, metavar="PORT", help="serve /metrics there, for Prometheus")
    add("--metrics-host", default="127.0.0.1", metavar="HOST", help="default: %(default)s")
    configure_describe(parser)


configure_install = configure_versions = configure_describe
