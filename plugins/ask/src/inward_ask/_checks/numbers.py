"""Finds the numbers and dates of an answer that its evidence does not bear out."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from decimal import Decimal
from itertools import combinations

from inward_ask._figures import SCALES, Date, Figure, dates_in, figures_in
from inward_ask._languages import ENGLISH, language_of

_ROUNDING = Decimal("0.02")  # the most that it may change a number
_MOST_OPERANDS = 24
_NOON = 12
_COUNTS_OF_ITS_OWN = "one", "two"  # as in "one of the two towers"
_ORDINALS = "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth"
_WHOLE_HOUR = re.compile(r"(?<=\d):00\b")
_SPACED = re.compile(r"\b\d{1,3}(?:[ \xa0\u202f']\d{3})+\b")
_DAYS = re.compile(r"\b([0-3]?\d) ?(?:[-\u2013]|to|and) ?([0-3]?\d)\b")
_TABLE_SCALE = re.compile(
    r"(?i)(?<![\d\s])\s*\b(?P<word>thousand|million|billion)s?\b"
    r"|(?P<thousand>['\u2019$€£(]\s?000s?\b)"
    r"|(?P<million>(?:[$€£]|\b(?:USD|EUR|GBP) ?)['\u2019]?mn?\b)"
)
_HOUR = re.compile(r"\b(\d\d?):\d\d")
_Operation = Callable[[Decimal, Decimal], Iterable[Decimal]]
# What may be computed from a lower and a higher number, by the question's words.
_OPERATIONS: dict[str, _Operation] = {
    r"total|together|combined|sum\b|both": lambda low, high: [low + high],
    r"difference|more|less|fewer|chang|increas|decreas|gr[eo]w|how long|between|older|younger": (
        lambda low, high: [high - low, *_shares(high - low, low), *_shares(high - low, high)]
    ),
    r"average|mean\b": lambda low, high: [(low + high) / 2],
    r"percent|ratio|share|times": lambda low, high: [*_shares(low, high), *_shares(high, low)],
}
_SUM = re.compile(r"(?i)\b(?:together|combined|altogether)\b")
_COUNTED = re.compile(r"[ -]?([A-Za-z]+?)s?\b")
_NOT_A_THING = {
    "and",
    "or",
    "to",
    "in",
    "of",
    "for",
    "on",
    "at",
    "a",
    "the",
    "i",
    "wa",
    "by",
    "with",
}
_LIST_MARK = re.compile(r"(?m)^\s*\d+[.)] |\[\d+\]")


def unfounded_dates(answer: str, known: str) -> Iterator[str]:
    readings = dict[str, list[Date]]()
    for date in dates_in(answer):
        readings.setdefault(answer[date.start : date.end], []).append(date)
    if not readings:
        return
    ends_of_ranges = (_DAYS.sub(end, known) for end in (r"\1", r"\2"))
    dates = [date for text in {known, *ends_of_ranges} for date in dates_in(text)]
    for spelled, own in readings.items():
        if not any(_is_among(date, dates, known) for date in own):
            yield spelled


def _is_among(date: Date, dates: Sequence[Date], known: str) -> bool:
    """A year may stand apart from its day, as in a table's header."""
    has_year = not date.year or str(date.year) in known
    return any(
        other.month == date.month
        and date.day in (None, other.day)
        and (date.year in (None, other.year) or (has_year and not other.year))
        for other in dates
    )


def unfounded_numbers(answer: str, question: str, known: str, quoted: str) -> Iterator[str]:
    """`known` is all that the model was given. Only what was `quoted` may be computed with."""
    dates = [range(date.start, date.end) for date in dates_in(answer)]
    marks = [*_LIST_MARK.finditer(answer), *_WHOLE_HOUR.finditer(answer)]
    skipped = [*dates, *(range(*mark.span()) for mark in marks)]
    readings = 1 if language_of(answer) == ENGLISH else 2
    claimed = [
        figure._replace(values=figure.values[:readings])
        for figure in figures_in(answer)
        if figure.spelled not in _COUNTS_OF_ITS_OWN
        and not any(figure.start in span for span in skipped)
    ]
    if not claimed:
        return
    given = _Given(known)
    standing = [figure for figure in claimed if given.has(figure, answer)]
    operands = list(figures_in(f"{question}\n{quoted}"))
    at_hand = {figure.values[:1] for figure in operands}  # which must not count twice
    further = [figure for figure in standing if figure.values[:1] not in at_hand]
    results = _results(question, [*further, *operands])
    for figure in claimed:
        if figure not in standing and not any(rounds_to(figure, result) for result in results):
            yield answer[figure.start : figure.end]
    is_left_undone = (
        _SUM.search(question) and not _SUM.search(quoted) and "total" not in quoted.lower()
    )
    if is_left_undone and len(standing) == len(claimed) == 1:
        others = _results(question, list(figures_in(quoted)))
        yield from (answer[f.start : f.end] for f in claimed if not others & set(f.values))


class _Given:
    def __init__(self, text: str) -> None:
        ordinals = (n for n, word in enumerate(_ORDINALS.split(), start=1) if word in text.lower())
        joined = (re.sub(r"\D", "", spaced) for spaced in _SPACED.findall(text))
        self._text, self._figures = text, list(figures_in(text))
        self._spelled_otherwise = {Decimal(n) for n in joined}
        self._ordinals = {Decimal(n) for n in ordinals}
        self._spelled_otherwise |= {
            Decimal(int(hour) % _NOON or _NOON) for hour in _HOUR.findall(text)
        }
        words = (found["word"] or found.lastgroup or "" for found in _TABLE_SCALE.finditer(text))
        self._scales = {SCALES[word.lower()] for word in words}

    def has(self, figure: Figure, answer: str) -> bool:
        same = [other for other in self._figures if self._agree(figure, other)]
        if not same:
            is_ordinal = answer[figure.end :].startswith(("st", "nd", "rd", "th"))
            return not (self._ordinals if is_ordinal else self._spelled_otherwise).isdisjoint(
                figure.values
            )
        # "100 characters" is not borne out by "80 characters" and a 100 of something else.
        thing = thing_after(answer, figure)
        is_counted = thing and any(
            thing_after(self._text, other) == thing for other in self._figures
        )
        return not is_counted or any(self._may_count(other, thing) for other in same)

    def _may_count(self, figure: Figure, thing: str) -> bool:
        before, after = self._text[: figure.start][-200:], self._text[figure.end :][:200]
        near = re.split(r"\. |\n\n", before)[-1] + re.split(r"\. |\n\n", after)[0]
        return thing in near.lower() or "|" in near or "," in before[-1:] + after[:1]

    def _agree(self, figure: Figure, other: Figure) -> bool:
        if figure.spelled == other.spelled and figure.scale in (1, other.scale):
            return True
        scales = {1, other.scale} if figure.scale == 1 else {other.scale}
        scales |= self._scales if other.scale == 1 else set()
        return any(rounds_to(figure, v * scale) for v in other.values[:1] for scale in scales)


def thing_after(text: str, figure: Figure) -> str:
    counted = _COUNTED.match(text, figure.end)
    return counted[1] if counted and counted[1].islower() and counted[1] not in _NOT_A_THING else ""


def rounds_to(figure: Figure, exact: Decimal) -> bool:
    def is_near(value: Decimal) -> bool:
        step = Decimal(10) ** int(value.as_tuple().exponent) * figure.scale
        return abs(value * figure.scale - exact) <= min(step / 2, exact * _ROUNDING)

    return any(map(is_near, figure.values))


def _results(question: str, operands: Sequence[Figure]) -> set[Decimal]:
    """At any scale, since a table's unit stands apart from its figures."""
    values = [f.values[0] * f.scale for f in operands if f.values][:_MOST_OPERANDS]
    asked = [do for cue, do in _OPERATIONS.items() if re.search(rf"(?i)\b(?:{cue})", question)]
    results = {r for pair in combinations(sorted(values), 2) for do in asked for r in do(*pair)}
    if _SUM.search(question) or "total" in question:
        results |= {a + b + c for a, b, c in combinations(values[:8], 3)}
    return {result * scale for result in results for scale in (1, *SCALES.values())}


def _shares(part: Decimal, whole: Decimal) -> list[Decimal]:
    return [part / whole, 100 * part / whole] if whole else []
