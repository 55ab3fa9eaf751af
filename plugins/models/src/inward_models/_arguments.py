"""The arguments of `inward models …`."""

from argparse import ArgumentParser, BooleanOptionalAction


def configure_list(_parser: ArgumentParser) -> None:
    """It has none."""


def configure_adopt(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "what",
        metavar="WHAT",
        help="a folder, a GGUF file, a cached OWNER/NAME, or ollama:NAME:TAG",
    )
    add("--name", metavar="N", help="default: the name that it has")
    add(
        "--redistributable",
        action=BooleanOptionalAction,
        help="its licence lets other nodes fetch it",
    )


def configure_export(parser: ArgumentParser) -> None:
    parser.add_argument("name", metavar="N", help="an adopted name, or the start of an id")


def configure_verify(parser: ArgumentParser) -> None:
    configure_export(parser)
    parser.add_argument(
        "--mode",
        choices=("stat", "lazy", "full"),
        default="full",
        help="hash nothing, what has changed, or everything (default: %(default)s)",
    )


def configure_import(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("file", metavar="FILE", help="what `inward models export` printed")
    add("--root", required=True, metavar="DIR", help="where its files lie on this node")
    add("--name", metavar="N", help="default: the name that it had")


def configure_trust(parser: ArgumentParser) -> None:
    parser.add_argument("key", nargs="?", metavar="KEY", help="a public key, as 64 hex digits")


def configure_revoke(parser: ArgumentParser) -> None:
    parser.add_argument("value", metavar="WHAT", help="a key, a shard's hash, a model's id or name")
    parser.add_argument("--undo", action="store_true", help="take a revocation back")


def configure_place(parser: ArgumentParser) -> None:
    configure_export(parser)
    parser.add_argument(
        "--nodes",
        nargs="+",
        action="extend",
        required=True,
        metavar="FILE",
        help="each node's `inward capabilities`, in a file that is named for the node",
    )
    parser.add_argument("--allow-transfer", action="store_true", help="a node may fetch the model")


configure_discover = configure_list
configure_hide = configure_unhide = configure_forget = configure_export
