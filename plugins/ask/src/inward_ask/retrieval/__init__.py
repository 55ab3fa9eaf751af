"""Finds the passages of a collection that bear on a question."""

from typing import TYPE_CHECKING

import inward
from inward_ask._passages import Passage, SearchResult

if TYPE_CHECKING:
    from inward_ask._languages import language_of
    from inward_ask._loaded.kept import keep_loaded
    from inward_ask.retrieval._protocol import Corpus, Matches, Query
    from inward_ask.retrieval._providers import prepare
    from inward_ask.retrieval._quoting import quote_at
    from inward_ask.retrieval._searching import search, surroundings

__all__ = [
    "Corpus",
    "Matches",
    "Passage",
    "Query",
    "SearchResult",
    "keep_loaded",
    "language_of",
    "prepare",
    "quote_at",
    "search",
    "surroundings",
]
# A search that is handed to a server needs none of these.
_MODULES = (
    "_languages",
    "_loaded.kept",
    *(f"retrieval._{name}" for name in ("protocol", "providers", "quoting", "searching")),
)
__getattr__ = inward.lazy_exports(__all__, *(f"inward_ask.{name}" for name in _MODULES))
