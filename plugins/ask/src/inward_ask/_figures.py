"""The numbers and dates in a text, however they are spelled."""

import re
from collections.abc import Iterator
from decimal import Decimal
from typing import NamedTuple

SCALES = {"thousand": 10**3, "million": 10**6, "billion": 10**9, "trillion": 10**12}
CURRENCIES = "USD|EUR|GBP|CHF|JPY|RMB|CNY|INR|AUD|CAD"
MONTHS = """january february march april may june july august september october november
    december""".split()  # noqa: SIM905 - a list would take twelve lines

SHORT_SCALES = {"k": 10**3, "m": 10**6, "mn": 10**6, "b": 10**9, "bn": 10**9}
_SMALL = """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen
    fifteen sixteen seventeen eighteen nineteen"""
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_WORDS = {word: n for n, word in enumerate(_SMALL.split())}
_WORDS |= {word: 10 * n for n, word in enumerate(_TENS.split(), start=2)}
_WORD = f"(?:{'|'.join(sorted(_WORDS, key=len, reverse=True))})"
_NUMBER = re.compile(
    rf"""(?ix) (?P<currency>(?:[$€£¥]|\b(?:{CURRENCIES}))\ ?\(?)?
    (?: (?(currency)|(?:(?<![^\W_])|(?<=\bv))(?<!\d\.))
        (?P<digits>(?:(?<![\w.])\.)?\d{{1,30}}+(?:[.,]\d{{1,30}}+)*+)
      | \b (?P<words>{_WORD}(?:[ ]hundred(?:[ ]and)?[ ]{_WORD})?(?:[ -]{_WORD})?(?:[ ]hundred)?)\b)
    (?: \)? [\s-]? (?P<scale>{"|".join(SCALES)}|bn|(?(currency)(?:mn|[kmb])|(?!))) s? \b )?"""
)
_MONTH = rf"(?P<month>{'|'.join(f'{m[:3]}(?:{m[3:]})?' for m in MONTHS)}|sept)\b\.?"
_DAY, _YEAR = r"(?P<day>[0-3]?\d)(?:st|nd|rd|th)?\b", r"(?P<year>\d{4})\b"
_DATES = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        rf"\b{_DAY}\.?[\s-]+(?:of\s+)?{_MONTH}(?:,?[\s-]+{_YEAR})?",
        rf"\b{_MONTH}\s+{_DAY}(?![.,]\d\d?\d?\b)(?:,?\s*{_YEAR})?",
        rf"\b{_MONTH},?\s+(?:of\s+)?{_YEAR}",
        rf"\b{_YEAR}[-/](?P<month>[01]?\d)[-/](?P<day>[0-3]?\d)(?!\d)",
        rf"\b{_DAY}[./-](?P<month>[01]?\d)[./-]{_YEAR}",
        rf"\b(?P<month>[01]?\d)[/-]{_DAY}[/-]{_YEAR}",
    )
]


class Figure(NamedTuple):
    """A number with each value that its digits may have: "1,250" is 1250, or in German 1.25.

    `scale` is that of a word such as "million" after it, or 1. A version has no value.
    """

    start: int
    end: int
    spelled: str
    values: tuple[Decimal, ...]
    scale: int


class Date(NamedTuple):
    """`first` is "day" or "month" if only that reading of its figures gives this date."""

    start: int
    end: int
    year: int | None
    month: int
    day: int | None
    first: str = ""


def figures_in(text: str) -> Iterator[Figure]:
    for found in _NUMBER.finditer(text):
        own, word = "digits" if found["digits"] else "words", (found["scale"] or "").lower()
        values = _values_of(found[own]) if found["digits"] else (_counted(found[own]),)
        scale = SCALES.get(word) or SHORT_SCALES.get(word, 1)
        yield Figure(found.start(own), found.end(), found[own].lower(), values, scale)


def value_of(digits: str, point: str) -> Decimal | None:
    """With that decimal point, and the other mark between thousands; if it can be read so."""
    group = "," if point == "." else "."
    whole = rf"\d+|[1-9]\d{{0,2}}(?:[{group}]\d{{2,3}})*[{group}]\d{{3}}"
    if not re.fullmatch(rf"(?:{whole})(?:[{point}]\d+)?", digits):
        return None
    return Decimal(digits.replace(group, "").replace(point, "."))


def _values_of(digits: str) -> tuple[Decimal, ...]:
    plain = re.sub(r"^\.", "0.", digits)
    return tuple(value for point in ".," if (value := value_of(plain, point)) is not None)


def dates_in(text: str) -> Iterator[Date]:
    """One such as 04/05/2031 is given in both of its readings."""
    for pattern in _DATES:
        for found in pattern.finditer(text):
            fields, named = found.groupdict(), found["month"].lower()
            month = int(named) if named.isdigit() else [m[:3] for m in MONTHS].index(named[:3]) + 1
            year, day = (int(own) if (own := fields.get(k)) else None for k in ("year", "day"))
            if 1 <= month <= len(MONTHS) and found["month"] != "may":
                yield Date(
                    *found.span(), year, month, day, _first(found) if named.isdigit() else ""
                )


def _first(date: re.Match[str]) -> str:
    return next(
        (
            name
            for name in ("day", "month")
            if name in date.groupdict() and date.start(name) == date.start()
        ),
        "",
    )


def _counted(words: str) -> Decimal:
    total = 0
    for word in re.findall(r"\w+", words.lower()):
        total = total * 100 if word == "hundred" else total + _WORDS.get(word, 0)
    return Decimal(total)
