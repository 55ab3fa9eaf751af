"""The chunks that words and the retrievers bring, each with the sum of their scores."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cache
from heapq import nlargest
from itertools import islice
from typing import TypeVar

from attrs import frozen

from inward_ask import _words as words
from inward_ask._words import all_of, any_of
from inward_ask.collections._chunks import Chunk, chunks_of
from inward_ask.collections._index import Index, Part
from inward_ask.collections._terms_index import place_of
from inward_ask.retrieval._lookups import share_named

K = TypeVar("K")

# The weights were chosen on half of each set in docs/benchmarks.md.
_PART_SHARE = 0.75  # of the words' score; the rest is the chunk's own
_FOR_EVERY_TERM = 0.3  # shared among the chunks that have them all
_FOR_EXACT = 1.0  # likewise
_FOR_A_LOOKUP = 1.0
_FOR_EARLIER_QUESTIONS = (0.35, 0.2, 0.1)
_FOR_REPETITION = 0.3  # a factor, for a table of contents or a quoted message
_DEPTH, _LOOKED_UP = 50, 30
_COPIES_NAMED = 20
_TWINS = 4  # chunks with one key

_CONTENTS_LINE = re.compile(
    r"(?:\. ?){4,} *\w{1,5}$"  # a leader and a page
    r"|^\W*(?:\d+|[A-Z])(?:\.\d+)+\.?\s+\W?[^\W\d]"  # a numbered title
    r"|^\W*(?:\d+\. )?\[[^]]+\]\(#[^)]*\)$"  # a link into the page
)


@frozen
class Candidate:
    """A retriever's best chunk `is_favourite`, and is judged even if it has none of the words."""

    part_id: int
    part: Part
    chunk: Chunk
    score: float
    has_every_term: bool
    also_in: tuple[str, ...] = ()
    is_favourite: bool = False

    @property
    def only_repeats(self) -> bool:
        return _only_repeats(self.chunk)


@frozen
class WordMatches:
    """Scores from 0 to 1 by the ids of parts and chunks, which hold for that `revision`."""

    revision: str
    parts: dict[int, float]
    chunks: dict[int, float]
    with_every_term: set[int]
    keys: list[str]
    terms: list[str]


def match_words(index: Index, question: str, earlier: Sequence[str], depth: int) -> WordMatches:
    """`earlier` questions, the latest first, favour the parts that they match."""
    terms, depth = words.terms(question), max(depth, _DEPTH)
    chunks = index.terms.best_chunks(any_of(terms), 4 * depth)
    zero = list(chunks.values())[_DEPTH] if len(chunks) > _DEPTH else 0
    complete = index.terms.best_chunks(all_of(terms), depth)
    scores = defaultdict(float, _scaled(chunks, 1 - _PART_SHARE, zero=zero))
    for chunk_id in complete:
        scores[chunk_id] += _FOR_EVERY_TERM / len(complete)
    exact = index.terms.best_chunks(all_of(words.exact_terms(question)), depth)
    for chunk_id in exact:
        scores[chunk_id] += _FOR_EXACT / len(exact)
    parts = _scaled(index.terms.best_parts(any_of(terms), 2 * depth), _PART_SHARE)
    for before, weight in zip(earlier, _FOR_EARLIER_QUESTIONS, strict=False):
        favoured = index.terms.best_parts(any_of(words.terms(before)), _DEPTH)
        for part_id, score in _scaled(favoured, weight).items():
            parts[part_id] = parts.get(part_id, 0) + score
    keys = [index.terms.key_of(chunk_id) for chunk_id in list(chunks)[:_DEPTH]]
    return WordMatches(index.terms.revision(), parts, dict(scores), set(complete), keys, terms)


def candidates(
    index: Index,
    matched: WordMatches,
    retrieved: Sequence[tuple[float, Mapping[str, float]]],
    limit: int,
) -> list[Candidate]:
    """The chunks of the best `limit` parts, best first. Each retriever comes with its weight."""
    totals, favourites = _totals(index, matched, retrieved, max(limit, _DEPTH))

    @cache
    def read(part_id: int) -> tuple[Part, list[Chunk]]:
        part = index.part(part_id)
        return part, chunks_of(part.text, part.context)

    @cache
    def copies(part_id: int) -> tuple[str, ...]:
        part, _ = read(part_id)
        others = (path for path in index.paths_with(part.text) if path != part.source.path)
        return tuple(islice(others, _COPIES_NAMED))

    for chunk_id in nlargest(_LOOKED_UP, totals, key=totals.__getitem__):
        part_id, number = place_of(chunk_id)
        chunk = read(part_id)[1][number]
        totals[chunk_id] += _FOR_A_LOOKUP * share_named(matched.terms, chunk.text, chunk)

    found, proper, by_text = [], set[int](), dict[str, int]()
    for chunk_id in sorted(totals, key=lambda chunk_id: (-totals[chunk_id], chunk_id)):
        part_id, number = place_of(chunk_id)
        if len(proper) >= limit and part_id not in proper and chunk_id not in favourites:
            continue
        part, chunks = read(part_id)
        if by_text.setdefault(part.text, part_id) != part_id:
            continue  # a copy
        factor = _FOR_REPETITION if _only_repeats(chunks[number]) else 1
        if factor == 1:
            proper.add(part_id)
        score, is_complete = factor * totals[chunk_id], chunk_id in matched.with_every_term
        facts = score, is_complete, copies(part_id), chunk_id in favourites
        found.append(Candidate(part_id, part, chunks[number], *facts))
    return sorted(found, key=lambda candidate: -candidate.score)


def _totals(
    index: Index,
    matched: WordMatches,
    retrieved: Sequence[tuple[float, Mapping[str, float]]],
    depth: int,
) -> tuple[dict[int, float], set[int]]:
    """The score of each chunk by its id, and the retrievers' favourites."""
    scores, favourites = defaultdict(float, matched.chunks), set[int]()
    for weight, by_key in retrieved:
        best = sorted(by_key, key=lambda key: -by_key[key])[:depth]
        for key, score in _scaled({k: by_key[k] for k in best if by_key[k] > 0}, weight).items():
            for chunk_id in index.terms.chunks_with(key, _TWINS):
                scores[chunk_id] += score
                if key == best[0]:
                    favourites.add(chunk_id)
    total = 1 + sum(weight for weight, by_key in retrieved if by_key)
    totals = {n: (s + matched.parts.get(place_of(n)[0], 0)) / total for n, s in scores.items()}
    return totals, favourites


def _scaled(scores: Mapping[K, float], weight: float, *, zero: float = 0) -> dict[K, float]:
    """So that the best gets `weight`."""
    reach = max(scores.values(), default=0) - zero
    return {
        k: weight * max(s - zero, 0) / reach if reach > 0 else weight for k, s in scores.items()
    }


def _only_repeats(chunk: Chunk) -> bool:
    return chunk.is_quoted or _is_contents(chunk.text)


def _is_contents(text: str) -> bool:
    """A table of contents has the question's very words, and no answer."""
    lines = [line.strip() for line in text.splitlines() if line.strip()]
    entries = sum(len(line) < 300 and bool(_CONTENTS_LINE.search(line)) for line in lines)
    return entries >= 3 and 2 * entries >= len(lines)
