"""A question that names an option, or a row by one of its cells, is most likely about that."""

import re
from collections.abc import Sequence

from inward_ask import _words as words
from inward_ask.collections._chunks import Chunk
from inward_ask.retrieval._sentences import cells_of

_ASIDE = re.compile(r"(?i)\([^)]*\)|\^[^^]*\^|\btotal\b")
_OPTIONS = re.compile(r"(?:\A|\n\n)[ \t]*(--?[A-Za-z][^\n:]{0,80})(?:: |\n)")
_AMOUNT = re.compile(r"\W*[\d,]*(?:\.\d+)?\W*")
_LONGEST_NAME = 80  # characters


def share_named(terms: Sequence[str], text: str, chunk: Chunk) -> float:
    """From 0 to 1, for a chunk's text or a piece of it."""
    if chunk.header:
        return _best_cell(terms, text, chunk)
    flags = (words.exact_terms(opening) for opening in _OPTIONS.findall(text))
    return float(any(flag in terms for own in flags for flag in own))


def _best_cell(terms: Sequence[str], rows: str, chunk: Chunk) -> float:
    """Its share of the question, if it stands there whole. Words for the file do not count."""
    asked = _stems(terms) - _stems(words.terms(f"{chunk.name} {chunk.context.about}"))
    cells = {
        cell
        for row in rows.splitlines()
        for column, cell in enumerate(cells_of(row, chunk.header))
        if len(cell) <= _LONGEST_NAME
        and not (_AMOUNT.fullmatch(cell) and (column or len(cell) != 4 or "|" in chunk.header))
    }  # a year names its row only in a CSV's first column
    names = (_ASIDE.sub("", cell) for cell in cells)
    shares = (
        len(own) / len(asked)
        for name in names
        if set() < (own := _stems(words.terms(name))) <= asked
    )
    return max(shares, default=0)


def _stems(terms: Sequence[str]) -> set[str]:
    return {re.sub(r'(ies|y|s)?"$', "", term) for term in terms}
