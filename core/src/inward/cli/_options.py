"""Options that several commands share."""

import json
import re
from argparse import ArgumentParser, ArgumentTypeError
from collections.abc import Callable
from datetime import UTC, datetime, timedelta

from inward._support.nesting import check_nesting
from inward._support.sizes import parse_size


def parameter(text: str) -> tuple[str, object]:
    """`KEY=VALUE`, where a value that is no JSON is a string."""
    key, equals, value = text.partition("=")
    if not key or not equals:
        raise ArgumentTypeError(f"{text!r} is not KEY=VALUE")
    try:
        parsed = json.loads(value, parse_constant=str)
    except (ValueError, RecursionError):
        return key, value
    try:
        check_nesting(parsed)
    except ValueError as error:
        raise ArgumentTypeError(f"the value of {key!r:.80} is refused: {error}") from None
    return key, parsed


def add_param_option(parser: ArgumentParser, *, dest: str = "param") -> None:
    """Add `--param KEY=VALUE`. `dict(args.param)` then gives the profile's parameters."""
    parser.add_argument(
        "--param",
        dest=dest,
        action="append",
        default=[],
        type=parameter,
        metavar="KEY=VALUE",
        help="a parameter of the profile; may be repeated",
    )


def add_encoding_option(parser: ArgumentParser) -> None:
    """Add `--encoding`, for `Document`."""
    parser.add_argument("--encoding", help="of text that is not Unicode (default: a guess)")


def byte_size(text: str) -> int:
    """An argparse `type` for a size such as `1.5GB`.

    Gives the bytes, or raises `ArgumentTypeError`.
    """
    try:
        return parse_size(text)
    except ValueError as error:
        raise ArgumentTypeError(str(error)) from None


def whole_number(*, least: int = 0, most: int = 10**12) -> Callable[[str], int]:
    """An argparse `type` for a count, which may be written `8,192` or `8_192` too."""

    def parse(text: str) -> int:
        is_number = re.fullmatch(r"[0-9]{1,18}|[0-9]{1,3}([,_][0-9]{3}){1,5}", text.strip())
        if not is_number or not least <= (number := int(text.replace(",", ""))) <= most:
            raise ArgumentTypeError(f"{text!r} is not a whole number from {least:,} to {most:,}")
        return number

    return parse


def seconds(text: str) -> float:
    """An argparse `type` for an interval.

    Gives the seconds, or raises `ArgumentTypeError`.
    """
    if (
        not re.fullmatch(r"[0-9]*\.?[0-9]+s?", text)
        or not 0.01 <= float(text.rstrip("s")) <= 86_400
    ):
        raise ArgumentTypeError(f"{text!r} is not a number of seconds from 0.01 to 86400")
    return float(text.rstrip("s"))


def moment(text: str) -> datetime:
    """An argparse `type` for a time: `2026-08-01`, `2026-08-01T12:00Z`, or an age such as `7d`."""
    try:
        if age := re.fullmatch(r"([0-9]+) *([smhdw])", text.strip().lower()):
            unit = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days", "w": "weeks"}[age[2]]
            return datetime.now(UTC) - timedelta(**{unit: int(age[1])})
        spelled = text.strip().upper().replace(" UTC", "Z").replace("/", "-")
        return datetime.fromisoformat(spelled).astimezone(UTC)
    except (ValueError, OverflowError):
        raise ArgumentTypeError(
            f"{text!r} is neither a time with the year first, such as 2026-08-01 or "
            "2026-08-01T12:00Z, nor an age such as 30m, 12h or 7d"
        ) from None
