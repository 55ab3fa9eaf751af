"""Types a column as people write numbers and dates."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import date
from functools import cache
from typing import Literal, NamedTuple, TypeAlias

from inward_ask._figures import CURRENCIES, SCALES, SHORT_SCALES, dates_in, value_of

Value: TypeAlias = int | float | str | None

_SHARE = 0.8  # of the filled cells, so that a "withdrew" among the times does not spoil them
_SAMPLE = 100
_BLANK = re.compile(r"(?i)[-\u2013\u2014?]*|n/?a")
_NUMBER = re.compile(
    rf"""(?ix)
    (?P<before> (?: [-+\u2212\u2013(\#~\ ] | (?P<currency> [$€£¥] | {CURRENCIES} ) ){{0,4}} )
    (?P<digits> \d[\d.,'\u2019\ \xa0\u202f]{{0,30}}(?<=\d) | \.\d+ ) \)?
    \ ? (?P<scale> {"|".join(SCALES)} | bn | (?(currency) (?:mn|[kmb]) | (?-i:[KM]) )\b )?
    \ ? (?: st | nd | rd | th | (?P<unit> [%$€£] | [a-z]{{1,5}} ) )? [.)*\u2020]?
    (?: \ ?\([^)]*\) | \[\w*\] | \^[^^]*\^ )?  # a remark or a footnote's mark
    """
)
_SCALES = SCALES | SHORT_SCALES
_TIME = re.compile(r"(?i)(?:[ T,]+(\d\d?):(\d\d)(:\d\d)? ?([ap]m)?Z?)?")
_SPACES = re.compile(r"['\u2019 \xa0\u202f](?=\d{3}\b)")


class Typed(NamedTuple):
    """`doubt` says what could not be told about the column."""

    kind: Literal["NUMBER", "DATE", "TEXT"]
    values: list[Value]
    doubt: str = ""


def typed(cells: Sequence[str], *, prefers_decimal_comma: bool) -> Typed:
    """One way of writing holds for a whole column: the one that fits the most cells."""
    filled = sum(not _BLANK.fullmatch(cell) for cell in cells)

    def attempts(read: Callable[[str, int], Value], ways: Sequence[int]) -> list[list[Value]]:
        sample = [
            cell for cell in cells[:: len(cells) // _SAMPLE + 1] if not _BLANK.fullmatch(cell)
        ]
        if 2 * sum(any(read(c, way) is not None for way in ways) for c in sample) < len(sample):
            return []
        columns = [list(map(cache(lambda cell, way=way: read(cell, way)), cells)) for way in ways]
        counts = [len(column) - column.count(None) for column in columns]
        fit = max(*counts, filled * _SHARE, 1)
        return [column for column, count in zip(columns, counts, strict=True) if count >= fit]

    def skipped(values: list[Value]) -> str:
        count = filled - len(values) + values.count(None)
        return f"has cells that could not be read, and count as empty: {count:,}" if count else ""

    if numbers := attempts(_number, (1, 0) if prefers_decimal_comma else (0, 1)):
        if len(units := {unit for cell in set(cells) if (unit := _unit_of(cell))}) > 1:
            return Typed("TEXT", [*cells], f"has several units: {', '.join(sorted(units)[:5])}")
        return Typed("NUMBER", numbers[0], skipped(numbers[0]))
    if dates := attempts(_date, (0, 1)):
        if dates[0] == dates[-1]:
            return Typed("DATE", dates[0], skipped(dates[0]))
        return Typed("TEXT", [*cells], "may have the day or the month first")
    return Typed("TEXT", [cell or None for cell in cells])


def _number(cell: str, has_decimal_comma: int) -> Value:
    if not (found := _NUMBER.fullmatch(cell)):
        return None
    digits = re.sub(r"^\.", "0.", _SPACES.sub("", found["digits"]))
    value = value_of(digits, "," if has_decimal_comma else ".")
    if value is None or re.match(r"0\d{3}", digits):  # with leading zeros it is a code
        return None
    is_negative = not set(found["before"]).isdisjoint("-\u2212\u2013(")
    value *= _SCALES.get((found["scale"] or "").lower(), 1) * (-1 if is_negative else 1)
    return int(value) if value == int(value) and abs(value) < 1 << 63 else float(value)


def _unit_of(cell: str) -> str:
    found = _NUMBER.fullmatch(cell)
    unit = (found and (found["currency"] or found["unit"])) or ""
    return {"USD": "$", "EUR": "€", "GBP": "£"}.get(unit) or unit.lower().removesuffix("s") or unit


def _date(cell: str, is_month_first: int) -> Value:
    """As ISO 8601, which sorts. Only a whole date counts, perhaps with its time."""
    for own in dates_in(cell):
        fits = own.first in ("", "month" if is_month_first else "day")
        if (
            fits
            and not own.start
            and own.year
            and own.day
            and (time := _TIME.fullmatch(cell, own.end))
        ):
            with suppress(ValueError):
                return date(own.year, own.month, own.day).isoformat() + _on_the_clock(
                    *time.groups()
                )
    return None


def _on_the_clock(hour: str | None, minute: str, second: str | None, half: str | None) -> str:
    if hour is None:
        return ""
    own = int(hour) % 12 + 12 * (half.lower() == "pm") if half else int(hour)
    return f" {own:02}:{minute}{second or ''}"
