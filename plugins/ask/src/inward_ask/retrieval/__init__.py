"""Finds the passages of a collection that bear on a question."""

from inward_ask.retrieval._protocol import Corpus, Matches, Query
from inward_ask.retrieval._providers import prepare
from inward_ask.retrieval._searching import Passage, SearchResult, search

__all__ = ["Corpus", "Matches", "Passage", "Query", "SearchResult", "prepare", "search"]
