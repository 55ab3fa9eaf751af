"""What the responders for questions about the files themselves have in common."""

import re
from collections.abc import Callable
from typing import TypeVar

from inward_ask._pipeline.evidence import Evidence
from inward_ask.collections import Collection
from inward_ask.collections._index import Index
from inward_ask.collections._indexing import with_index

T = TypeVar("T")

THE = r"(?:(?:all|of|the|these|this|my|our|your|whole|entire) )*"
# "What sources contain iron?" is about food. "Which of my sources" is about files.
FILES = r"(?:files?|documents?|docs|(?:these|my|our|your) (?:sources|notes))"
WHOLE = rf"{THE}(?:{FILES}|sources|notes|collection|folder|book|everything|all|this|it)"

_POLITENESS = re.compile(r"^(?:(?:please|can you|could you) )+|,? please$")
_MAX_QUESTION = 300  # characters


def plain(question: str) -> str:
    short = question if len(question) <= _MAX_QUESTION else ""
    return _POLITENESS.sub("", " ".join(short.lower().split()).rstrip("?.! "))


def using_index(evidence: Evidence, collection: Collection, use: Callable[[Index], T]) -> T:
    """The search has just brought the index up to date."""
    return with_index(evidence.context.kernel, collection, use, refresh=False)
