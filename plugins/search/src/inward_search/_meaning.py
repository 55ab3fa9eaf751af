"""The retriever: it embeds the chunks that are new, and compares the question with them all."""

import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from attrs import evolve

import inward
from inward.storage import locked
from inward_ask.retrieval import Corpus, Matches, Query
from inward_search._encoder import Floats, load, on_every_core
from inward_search._settings import DEFAULT_EMBEDDER, habits_of, settings_of
from inward_search._vectors import Vectors

WAITED_FOR = 1500
"""A question waits for this many chunks, about 1 MB. Of more, it embeds only `_SLICE`."""

_SLICE = 120
_BATCH = 32
_SAVE_SECONDS = 5
_MATCHES, _STAND_INS = 50, 3
# The default model's best similarity lies above this mostly when a question has an answer.
_NEUTRAL_SIMILARITY, _POINTS_PER_SIMILARITY, _MOST_POINTS = 0.84, 80, 4.0


def retrieve(query: Query, corpus: Corpus) -> Matches:
    embedder = _Embedder(query.context, corpus, query.progress)
    if not embedder.encoder.understands(query.text):
        return Matches({})
    vectors, missing = embedder.catch_up(first=query.matched)
    warnings = [_unfinished(corpus, len(vectors.keys), missing)] if missing else []
    if query.among is not None:
        vectors, _ = vectors.narrowed_to(query.among)
    similar = vectors.nearest(embedder.embed(embedder.habits.query_prefix + query.text), _MATCHES)
    if not similar:
        return Matches({}, warnings=warnings)
    best, worst = max(similar.values()), min(similar.values())
    zero = min(worst, best - embedder.habits.spread)  # among few chunks, the worst may be good too
    points = (best - _NEUTRAL_SIMILARITY) * _POINTS_PER_SIMILARITY * embedder.is_default
    # A text in another language has no vector, and must not lose to any English one for that.
    texts = corpus.texts(query.matched[:_STAND_INS]).items()
    stand_ins = {
        key: (best - zero) / (2 + rank)
        for rank, (key, text) in enumerate(texts)
        if not embedder.encoder.knows(text)
    }
    return Matches(
        {key: similarity - zero for key, similarity in similar.items()} | stand_ins,
        confidence=max(-_MOST_POINTS, min(points, _MOST_POINTS)),
        warnings=warnings,
    )


def prepare(corpus: Corpus, context: inward.Context, progress: inward.Progress) -> None:
    _Embedder(context, corpus, progress).finish()


def _unfinished(corpus: Corpus, done: int, missing: int) -> str:
    return (
        f"Only {done / (done + missing):.0%} of {corpus.name} is searched by meaning so far, and "
        f"the rest by words. To finish that, run `inward collections index {corpus.name}`."
    )


class _Embedder:
    def __init__(self, context: inward.Context, corpus: Corpus, progress: inward.Progress) -> None:
        name = settings_of(context).embedder
        self.encoder = load(context.kernel, name, progress, scores=False)
        self.habits, self.is_default = habits_of(name), name == DEFAULT_EMBEDDER
        self._corpus, self._progress = corpus, progress
        self._path = Path(corpus.folder, f"{self.encoder.id[:24]}.vectors")
        self._lock = self._path.with_suffix(".lock")

    def embed(self, text: str) -> Floats:
        states = self.encoder.run(text)
        pooled: Floats = states[0] if self.habits.pooling == "first" else states.mean(axis=0)
        return pooled / np.linalg.norm(pooled)

    def catch_up(self, *, first: Sequence[str]) -> tuple[Vectors, int]:
        """The vectors, after as much work as a question can wait for; and how many are missing."""
        vectors, missing = self._stored()
        if not missing and vectors.revision:
            return vectors, 0
        with locked(self._lock, wait=len(missing) <= _SLICE) as is_ours:
            if is_ours:
                vectors, missing = self._stored()
            ranks = {key: rank for rank, key in enumerate(first)}
            missing.sort(key=lambda key: ranks.get(key, len(ranks)))
            count = len(missing) if is_ours and len(missing) <= WAITED_FOR else _SLICE
            vectors = self._extended(vectors, missing[:count], saves=is_ours)
            if is_ours:
                self._save(vectors, is_whole=not missing[count:])
        return vectors, len(missing[count:])

    def finish(self) -> None:
        with locked(self._lock):
            vectors, missing = self._stored()
            if missing or not vectors.revision:
                self._save(self._extended(vectors, missing, saves=True), is_whole=True)

    def _stored(self) -> tuple[Vectors, list[str]]:
        vectors = Vectors.read(self._path)
        if vectors.revision == self._corpus.revision:
            return vectors, []
        return vectors.narrowed_to(self._corpus.keys())

    def _extended(self, vectors: Vectors, keys: Sequence[str], *, saves: bool) -> Vectors:
        """If it `saves`, it does so now and then, so that an interruption loses little."""
        added: dict[str, Floats] = {}
        due = time.monotonic() + _SAVE_SECONDS
        for start in range(0, len(keys), _BATCH):
            self._progress(f"Embedding {self._corpus.name}", start, len(keys), unit="chunks")
            texts = self._corpus.texts(keys[start : start + _BATCH])
            added |= zip(texts, on_every_core(self._of_chunk, list(texts.values())), strict=True)
            if saves and (began := time.monotonic()) > due:
                vectors, added = vectors.plus(added), {}
                self._save(vectors, is_whole=False)
                due = began + max(_SAVE_SECONDS, 20 * (time.monotonic() - began))
        return vectors.plus(added)

    def _of_chunk(self, text: str) -> Floats:
        """A text in a language that the model does not know is similar to nothing."""
        if self.encoder.knows(text):
            return self.embed(self.habits.text_prefix + text)
        return np.zeros(self.encoder.width, np.float32)

    def _save(self, vectors: Vectors, *, is_whole: bool) -> None:
        evolve(vectors, revision=self._corpus.revision if is_whole else "").write(self._path)
