"""Hashes sources and adapters."""

import mmap
import os
from collections.abc import Callable
from pathlib import Path

from blake3 import blake3

from inward.storage import blake3_file, cached_hash, sha256_file

_WORTH_MAPPING_BYTES = 16 << 20
_MAPPED_BYTES = 32 << 20


def blake3_adapter(path: Path) -> str:
    """The BLAKE3 of an adapter, on every core. That is twice as fast only if the file is mapped.

    Mapping is safe for the store's own files, which are replaced and never shrink.
    """
    if (size := path.stat().st_size) <= _WORTH_MAPPING_BYTES:
        return blake3_file(path)
    hasher = blake3(max_threads=blake3.AUTO)
    with path.open("rb") as file:
        for offset in range(0, size, _MAPPED_BYTES):
            length = min(_MAPPED_BYTES, size - offset)
            with mmap.mmap(file.fileno(), length, access=mmap.ACCESS_READ, offset=offset) as window:
                hasher.update(window)
    return hasher.hexdigest()


class Hasher:
    """A `lazy` one trusts an earlier hash of this process while the file is untouched."""

    def __init__(self, *, lazy: bool = False) -> None:
        self._lazy = lazy

    def digest(self, function: Callable[[Path], str], path: Path) -> str:
        """The hash of a file by `function`."""
        return cached_hash(function, path, refresh=not self._lazy)

    def source(self, path: str) -> str | None:
        """The SHA-256 of a source, if it is a regular file that can be read."""
        try:
            return self.digest(sha256_file, Path(path)) if os.path.isfile(path) else None
        except OSError:
            return None
