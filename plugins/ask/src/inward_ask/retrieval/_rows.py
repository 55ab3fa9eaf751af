"""A question that names a table's row by one of its cells is most likely about that row."""

import re
from collections.abc import Sequence

from inward_ask import _words as words
from inward_ask.collections._chunks import Chunk
from inward_ask.retrieval._sentences import cells_of

_ASIDE = re.compile(r"(?i)\([^)]*\)|\^[^^]*\^|\btotal\b")
_LONGEST_NAME = 80  # characters


def share_named(terms: Sequence[str], rows: str, chunk: Chunk) -> float:
    """How much of the question the best cell is, of those that stand in it whole.

    What says which file is meant does not count.
    """
    if not chunk.header:
        return 0
    asked = _stems(terms) - _stems(words.terms(f"{chunk.name} {chunk.context.about}"))
    cells = {cell for row in rows.splitlines() for cell in cells_of(row, chunk.header)}
    names = (_ASIDE.sub("", c) for c in cells if len(c) <= _LONGEST_NAME and c.lower() != c.upper())
    shares = (
        len(own) / len(asked)
        for name in names
        if set() < (own := _stems(words.terms(name))) <= asked
    )
    return max(shares, default=0)


def _stems(terms: Sequence[str]) -> set[str]:
    return {re.sub(r'(ies|y|s)?"$', "", term) for term in terms}
