"""A collection's vectors, by their chunks' keys, in one file that is replaced whole.

The file is a BLAKE3 of the rest, a line of JSON, the keys, and a byte for each dimension of each
vector. One that is damaged counts as empty, since the vectors can be computed again.
"""

import json
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Self

import numpy as np
from attrs import evolve, field, frozen
from blake3 import blake3
from numpy.typing import NDArray

from inward.storage import NewerFormatError, write_file
from inward_search._encoder import Floats

_VERSION = 1
_BLANKS = "blanks_are_foreign"  # 0.1.1 also left code and tables blank
_HASH_BYTES = 32
_KEY = np.dtype("S16")
_SCALE = 400  # no component of these models' unit vectors lies much above 0.3
_ROWS_AT_ONCE = 2048  # as floats, they stay in the processor's cache


@frozen(eq=False)
class Vectors:
    """`revision` is that of the corpus of which every chunk is here, if there is such a one."""

    keys: NDArray[np.bytes_] = field(factory=lambda: np.empty(0, _KEY))
    rows: NDArray[np.int8] = field(factory=lambda: np.empty((0, 0), np.int8))
    revision: str = ""

    @classmethod
    def read(cls, path: Path) -> Self:
        with suppress(FileNotFoundError):
            content = path.read_bytes()
            if blake3(memoryview(content)[_HASH_BYTES:]).digest() == content[:_HASH_BYTES]:
                start = content.index(b"\n", _HASH_BYTES) + 1
                head = json.loads(content[_HASH_BYTES:start])
                if head["schema_version"] > _VERSION:
                    raise NewerFormatError(path, head["schema_version"], _VERSION)
                keys = np.frombuffer(content, _KEY, head["shape"][0], start)
                rows = np.frombuffer(content, np.int8, offset=start + keys.nbytes)
                stored = cls(keys, rows.reshape(head["shape"]), head["revision"])
                return stored if head.get(_BLANKS) else stored._without_blanks()
        return cls()

    def write(self, path: Path) -> None:
        head = {"schema_version": _VERSION, "shape": self.rows.shape, "revision": self.revision}
        head[_BLANKS] = True
        content = b"".join([json.dumps(head).encode(), b"\n", self.keys.data, self.rows.tobytes()])
        write_file(path, blake3(content).digest() + content)

    def blank_keys(self) -> list[str]:
        """Those of the chunks in a language that the model does not know."""
        keys: list[str] = self.keys[~self.rows.any(axis=1)].astype(str).tolist()
        return keys

    def _without_blanks(self) -> Self:
        if (is_kept := self.rows.any(axis=1)).all():
            return self
        return evolve(self, keys=self.keys[is_kept], rows=self.rows[is_kept], revision="")

    def narrowed_to(self, keys: Sequence[str]) -> tuple[Self, list[str]]:
        """Only the vectors of these keys; and the keys that have none."""
        wanted, known = set(keys), self.keys.astype(str).tolist()
        is_kept = np.array([key in wanted for key in known], bool)
        wanted.difference_update(known)
        kept = evolve(self, keys=self.keys[is_kept], rows=self.rows[is_kept], revision="")
        return kept, [key for key in keys if key in wanted]

    def plus(self, added: dict[str, Floats]) -> Self:
        if not added:
            return self
        rows = np.rint(np.stack(list(added.values())) * _SCALE).clip(-127, 127).astype(np.int8)
        return evolve(
            self,
            keys=np.concatenate([self.keys, np.array(list(added), _KEY)]),
            rows=np.concatenate([self.rows.reshape(-1, rows.shape[1]), rows]),
        )

    def nearest(self, vector: Floats, limit: int) -> dict[str, float]:
        """The cosine with each of the most similar vectors, best first."""
        blocks = (self.rows[n : n + _ROWS_AT_ONCE] for n in range(0, len(self.rows), _ROWS_AT_ONCE))
        products = [np.einsum("ij,j", block.astype(np.float32), vector) for block in blocks]
        cosines = np.concatenate([np.empty(0), *products]) / _SCALE
        best = np.argsort(-cosines, kind="stable")[:limit]
        return {self.keys[n].decode(): float(cosines[n]) for n in best if cosines[n]}
