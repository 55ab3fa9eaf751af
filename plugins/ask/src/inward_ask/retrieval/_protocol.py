"""What a retriever or a reranker gets and gives."""

import math
from collections.abc import Iterable, Mapping
from pathlib import Path

from attrs import field, frozen

import inward
from inward_ask.collections._chunks import chunks_of
from inward_ask.collections._definition import Collection
from inward_ask.collections._index import Index
from inward_ask.collections._indexing import with_index
from inward_ask.collections._terms_index import place_of

MAX_QUERY_CHARACTERS = 2000


def _both_ends(text: str) -> str:
    """After a long paste, the question itself is at one of the ends."""
    half = MAX_QUERY_CHARACTERS // 2
    return text if len(text) <= 2 * half else f"{text[:half]} {text[-half:]}"


@frozen
class Query:
    """A question. `matched` has the keys of the chunks that its words match, best first.

    If the request is about only some files, `among` has their chunks' keys, and no other counts.
    Report long work to `progress`: a provider that is silent for 30 seconds is left behind.
    """

    text: str = field(converter=_both_ends)
    context: inward.Context = field(kw_only=True)
    matched: tuple[str, ...] = field(default=(), kw_only=True)
    among: tuple[str, ...] | None = field(default=None, kw_only=True)
    progress: inward.Progress = field(default=inward.no_progress, kw_only=True)


def finite(number: float) -> float:
    if not math.isfinite(number):
        raise ValueError(f"{number} is no score")
    return float(number)


def _scores(given: Mapping[str, float]) -> dict[str, float]:
    return {str(key): finite(score) for key, score in given.items()}


def _sentences(given: Iterable[str]) -> tuple[str, ...]:
    return (given,) if isinstance(given, str) else tuple(map(str, given))


@frozen
class Matches:
    """Scores by the chunks' keys. Only their proportions count, and 0 or less is no match.

    `confidence` is added to the reranker's best score before that is compared with its floor.
    `warnings` reach the user.
    """

    scores: dict[str, float] = field(converter=_scores)
    confidence: float = field(default=0.0, converter=finite, kw_only=True)
    warnings: tuple[str, ...] = field(default=(), converter=_sentences, kw_only=True)


@frozen
class Corpus:
    """A collection as chunks of up to a few paragraphs, each under a key that hashes its text.

    `revision` changes whenever a chunk comes or goes. `folder` is the retriever's own, for what it
    keeps between questions. It may not exist yet, and is deleted with the collection.
    """

    _kernel: inward.Kernel
    _collection: Collection
    revision: str
    folder: Path

    @property
    def name(self) -> str:
        """The collection's name."""
        return self._collection.name

    def keys(self) -> list[str]:
        """The key of every chunk."""
        return with_index(self._kernel, self._collection, lambda i: i.terms.keys(), refresh=False)

    def texts(self, keys: Iterable[str]) -> dict[str, str]:
        """Each chunk's text, after its file and heading. One that an edit has taken is absent."""
        wanted = list(keys)

        def read(index: Index) -> dict[str, str]:
            ids = (found for key in wanted for found in index.terms.chunks_with(key, 1))
            parts = map(index.part, {place_of(chunk_id)[0] for chunk_id in ids})
            chunks = (chunk for part in parts for chunk in chunks_of(part.text, part.context))
            texts = {chunk.key: chunk.labelled for chunk in chunks}
            return {key: texts[key] for key in wanted if key in texts}

        return with_index(self._kernel, self._collection, read, refresh=False)
