"""Whether a model's answer says what a span model has marked."""

import re

_PIECE = re.compile(r"\d+(?:[.,]\d+)*|[^\W\d_]+")
_SMALL_WORDS = """a about an and approximately are around as at be by for from in is it its of on or
    over that the their to was were with"""
_SMALL = frozenset(_SMALL_WORDS.split())
_COUNTS = "zero one two three four five six seven eight nine ten eleven twelve"
_DIGITS = {word: str(n) for n, word in enumerate(_COUNTS.split())}
_STEM = 5  # letters
_NEGATION = re.compile(r"(?i)\b(?:not|never|no)\b|n['\u2019]t\b")


def agrees(answer: str, span: str, question: str) -> bool:
    """It has all of the span's numbers and most of its words, beyond those of the question."""
    asked, said = _pieces(question), _pieces(answer)
    marked = _pieces(span) - asked
    numbers = {piece for piece in marked if piece[0].isdigit()}
    is_denied = _NEGATION.search(answer) and not _NEGATION.search(f"{span} {question}")
    if not marked or is_denied or not numbers <= said:
        return False
    return bool(numbers) or 2 * len(marked & said) > len(marked) or set() < said - asked <= marked


def _pieces(text: str) -> set[str]:
    words = (_DIGITS.get(word, word) for word in _PIECE.findall(text.lower()) if word not in _SMALL)
    return {
        w.replace(",", "") if w[0].isdigit() else w.removesuffix("s")[:_STEM] for w in words
    } - {""}
