"""Keeps foreign text from acting on a terminal or breaking a line."""

import re
from datetime import UTC, datetime

# C0 and C1 controls, Unicode's line separators, bidirectional overrides, and lone surrogates.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def _escape(match: re.Match[str]) -> str:
    return match[0].encode("unicode_escape").decode()


def one_line(text: str) -> str:
    """The text with line breaks and control characters spelled out as escapes."""
    return _UNSAFE.sub(_escape, text)


def printable(text: str) -> str:
    """As `one_line`, but line feeds and tabs stay."""
    return _UNSAFE.sub(lambda match: match[0] if match[0] in "\n\t" else _escape(match), text)


def printable_json(document: str) -> str:
    """JSON with the characters that `json` leaves raw escaped too. Its value is the same."""
    return _UNSAFE.sub(lambda m: m[0] if m[0] == "\n" else f"\\u{ord(m[0]):04x}", document)


def timestamp(time: datetime, precision: str = "seconds") -> str:
    """RFC 3339 in UTC."""
    return time.astimezone(UTC).isoformat(timespec=precision).replace("+00:00", "Z")


def precise_timestamp(time: datetime) -> str:
    return timestamp(time, "milliseconds")


def counted(count: int, noun: str) -> str:
    """A count with its noun: `1 run`, `2 runs`."""
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"
