"""Types a column as people write numbers and dates."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import date
from typing import Literal, NamedTuple, TypeAlias

from inward_ask._figures import SCALES, dates_in, value_of

Value: TypeAlias = int | float | str | None

_SHARE = 0.8  # of the filled cells, so that a "withdrew" among the times does not spoil them
_BLANK = re.compile(r"(?i)[-\u2013\u2014?]*|n/?a")
_NUMBER = re.compile(
    rf"""(?ix) (?P<before> [-+\u2212\u2013($€£¥\#~\ ]{{0,4}} )
    (?P<digits> \d[\d.,'\u2019\ \xa0\u202f]{{0,30}}(?<=\d) | \.\d+ ) \)?
    \ ? (?P<scale> {"|".join(SCALES)} )?
    \ ? (?: [%$€£*\u2020] | [a-z]{{1,5}}\.? )?  # a unit
    (?: \ ?\([^)]*\) | \[\w*\] | \^[^^]*\^ )?  # a remark or a footnote's mark
    """
)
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
        columns = [[read(cell, way) for cell in cells] for way in ways]
        counts = [len(column) - column.count(None) for column in columns]
        fit = max(*counts, filled * _SHARE, 1)
        return [column for column, count in zip(columns, counts, strict=True) if count >= fit]

    if numbers := attempts(_number, (1, 0) if prefers_decimal_comma else (0, 1)):
        return Typed("NUMBER", numbers[0])
    if dates := attempts(_date, (0, 1)):
        if dates[0] == dates[-1]:
            return Typed("DATE", dates[0])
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
    value *= SCALES.get((found["scale"] or "").lower(), 1) * (-1 if is_negative else 1)
    return int(value) if value == int(value) and abs(value) < 1 << 63 else float(value)


def _date(cell: str, is_month_first: int) -> Value:
    """As ISO 8601, which sorts. Only a cell that is a whole date counts."""
    for own in dates_in(cell):
        fits = own.first in ("", "month" if is_month_first else "day")
        if fits and (own.start, own.end) == (0, len(cell)) and own.year and own.day:
            with suppress(ValueError):
                return date(own.year, own.month, own.day).isoformat()
    return None
