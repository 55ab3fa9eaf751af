"""Whether a model's answer says what a span model has marked."""

import re

_PIECE = re.compile(r"\d+(?:[.,]\d+)*|[^\W\d_]+")
_SMALL_WORDS = """a about an and approximately are around as at be by for from in is it its of on or
    over that the their to was were with"""
_SMALL = frozenset(_SMALL_WORDS.split())
_COUNTS = "zero one two three four five six seven eight nine ten eleven twelve"
_DIGITS = {word: str(n) for n, word in enumerate(_COUNTS.split())}
_ENDING = re.compile(r"(?<=...)(?:ing|ed|es|s|e|ly)$")
_NEGATION = re.compile(r"(?i)\b(?:not|never|no)\b|n['\u2019]t\b")


def agreement(answer: str, span: str, question: str) -> float | None:
    """The share of the span's words that the answer has, or `None` if they are the question's own.

    It is 1 if the answer has all of its numbers, or says nothing beyond it.
    """
    asked, said = _pieces(question), _pieces(answer)
    if not (marked := _pieces(span) - asked):
        return None
    share, numbers = len(marked & said) / len(marked), {p for p in marked if p[0].isdigit()}
    is_denied = _NEGATION.search(answer) and not _NEGATION.search(f"{span} {question}")
    if is_denied or not numbers <= said:
        return min(share, 0.5) if not numbers or numbers & said else 0
    return 1 if numbers or set() < said - asked <= marked else share


def _pieces(text: str) -> set[str]:
    words = (_DIGITS.get(word, word) for word in _PIECE.findall(text.lower()) if word not in _SMALL)
    return {w.replace(",", "") if w[0].isdigit() else _ENDING.sub("", w) for w in words}
