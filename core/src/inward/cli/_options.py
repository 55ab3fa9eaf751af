"""Options that several commands share."""

import json
from argparse import ArgumentParser, ArgumentTypeError


def parameter(text: str) -> tuple[str, object]:
    """`KEY=VALUE`, where a value that is no JSON is a string."""
    key, equals, value = text.partition("=")
    if not key or not equals:
        raise ArgumentTypeError(f"{text!r} is not KEY=VALUE")
    try:
        return key, json.loads(value, parse_constant=str)
    except (ValueError, RecursionError):
        return key, value


def add_param_option(parser: ArgumentParser) -> None:
    """Add `--param KEY=VALUE`. `dict(args.param)` then gives the profile's parameters."""
    parser.add_argument(
        "--param",
        action="append",
        default=[],
        type=parameter,
        metavar="KEY=VALUE",
        help="a parameter of the profile; may be repeated",
    )
