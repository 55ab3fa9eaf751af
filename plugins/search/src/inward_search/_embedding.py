"""Keeps one model's vectors of a collection up to date."""

import time
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import numpy as np
from attrs import evolve

import inward
from inward.storage import locked
from inward_ask.retrieval import Corpus
from inward_search._encoder import Floats, load, on_every_core
from inward_search._habits import habits_of
from inward_search._vectors import Vectors

WAITED_FOR = 1500
"""A question waits for this many chunks, about 1 MB. Of more, it embeds only `_SLICE`."""

_SLICE = 120
_BATCH = 32
_SAVE_SECONDS = 5


class Embedder:
    """For all of the chunks, or `only` for those with these keys."""

    def __init__(
        self,
        kernel: inward.Kernel,
        name: str,
        corpus: Corpus,
        progress: inward.Progress,
        only: Sequence[str] | None = None,
    ) -> None:
        self.encoder = load(kernel, name, progress, task="embed")
        self.habits = habits_of(self.encoder.model, name)
        self._corpus, self._progress, self.only = corpus, progress, only
        self._path = Path(corpus.folder, f"{self.encoder.id[:24]}{self.habits.mark}.vectors")
        self._lock = self._path.with_suffix(".lock")
        self._revision = corpus.revision if only is None else f"{corpus.revision} {len(only)}"

    def embed(self, text: str) -> Floats:
        return self.habits.vector_of(self.encoder.run(text))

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

    def finish(self) -> Vectors:
        with locked(self._lock):
            vectors, missing = self._stored()
            if missing or not vectors.revision:
                vectors = self._extended(vectors, missing, saves=True)
                self._save(vectors, is_whole=True)
        return vectors

    def _stored(self) -> tuple[Vectors, list[str]]:
        vectors = Vectors.read(self._path)
        if vectors.revision in (self._revision, self._corpus.revision):
            return vectors, []
        vectors, missing = vectors.narrowed_to(self._corpus.keys())
        return vectors, missing if self.only is None else vectors.narrowed_to(self.only)[1]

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
        return (
            self.embed(self.habits.text_prefix + text) if self.encoder.knows(text) else self._blank
        )

    @cached_property
    def _blank(self) -> Floats:
        return np.zeros_like(self.embed(""))

    def _save(self, vectors: Vectors, *, is_whole: bool) -> None:
        evolve(vectors, revision=self._revision if is_whole else "").write(self._path)
