"""Whether a model's answer says what another reader has marked."""

import re

from inward_ask._checks.numbers import rounds_to, thing_after
from inward_ask._figures import MONTHS, Figure, figures_in

_SMALL_WORDS = """a about an and approximately are around as at be by for from in is it its of on or
    over that the their to was were with"""
_SMALL = frozenset(_SMALL_WORDS.split())
_ENDING = re.compile(r"(?<=...)(?:ing|ed|es|s|e|ly)$")
_NEGATION = re.compile(r"(?i)\b(?:not|never|no)\b|n['\u2019]t\b")
_MINUS = re.compile(r"(?<![\w)%-])[-\u2212][$€£]?\Z")
# Two words of one row rule each other out.
_RIVALS = [
    (
        r"increas|\brose\b|\bgrew\b|\bup\b|higher|\bgain",
        r"decreas|\bfell\b|declin|\bdown\b|lower|\bloss",
    ),
    (r"\bbefore\b", r"\bafter\b"),
    (r"more than|at least", r"less than|at most"),
    tuple(rf"\b{month}\b" for month in MONTHS),
]
_PARTLY = 0.5


def agreement(answer: str, span: str, question: str) -> float | None:
    """From 0 to 1, how much of a few words an English answer has. Above 0.5 they agree.

    Numbers must agree in value, sign and unit. Gives `None` if the words are all the question's.
    """
    known = {figure.values for figure in figures_in(question)}
    numbers = [
        figure for figure in figures_in(span) if figure.values not in known or not figure.values
    ]
    asked, said = _stems(question), _stems(answer)
    if not ((marked := _stems(span) - asked) or numbers):
        return None
    if numbers:
        shares = [_fit(number, span, answer) for number in numbers]
        share = min(shares) or (_PARTLY if any(shares) else 0)
    else:
        is_within = set() < said - asked <= marked
        share = 1 if is_within else len(marked & said) / len(marked)
    return min(share, _PARTLY) if _contradicts(answer, span, question) else share


def _fit(number: Figure, span: str, answer: str) -> float:
    unit, best = thing_after(span, number), 0.0
    for own in figures_in(answer):
        exact = [value * number.scale for value in number.values[:1]]
        is_spelled_alike = own.spelled == number.spelled
        is_equal = any(rounds_to(own._replace(values=own.values[:1]), value) for value in exact)
        if is_equal or (is_spelled_alike and not exact):
            has_unit = not unit or thing_after(answer, own) in ("", unit) or unit in answer.split()
            has_sign = _is_negative(answer, own) == _is_negative(span, number)
            best = max(best, 1 if has_unit and has_sign else _PARTLY)
        elif is_spelled_alike:  # but for its scale
            best = max(best, _PARTLY)
    return best


def _is_negative(text: str, figure: Figure) -> bool:
    return bool(_MINUS.search(text, 0, figure.start))


def _contradicts(answer: str, span: str, question: str) -> bool:
    def among(patterns: tuple[str, ...], text: str) -> set[str]:
        return {pattern for pattern in patterns if re.search(pattern, text, re.IGNORECASE)}

    if _NEGATION.search(answer) and not _NEGATION.search(f"{span} {question}"):
        return True
    pairs = ((among(row, span), among(row, answer)) for row in _RIVALS)
    return any(marked and said and marked.isdisjoint(said) for marked, said in pairs)


def _stems(text: str) -> set[str]:
    return {
        _ENDING.sub("", word)
        for word in re.findall(r"[^\W\d_]\w*", text.lower())
        if word not in _SMALL
    }
