"""Hashes sources and adapters, and remembers the large ones for the check at each use."""

import mmap
import os
from collections.abc import Callable
from pathlib import Path

from blake3 import blake3

from inward.storage import blake3_file, sha256_file

ALWAYS_REHASH_BYTES = 16 << 20
"""An edit within one tick of the clock leaves a file's times as they were. A larger file takes
longer than that to hash."""

_MAPPED_BYTES = 32 << 20
_MAX_REMEMBERED = 4096
_remembered: dict[tuple[object, ...], str] = {}


def stamp_of(path: Path) -> tuple[int, ...]:
    """Changes with any write to the file. Its first item is the size."""
    found = path.stat()
    return found.st_size, found.st_dev, found.st_ino, found.st_mtime_ns, found.st_ctime_ns


def blake3_adapter(path: Path) -> str:
    """The BLAKE3 of an adapter, on every core. That is twice as fast only if the file is mapped.

    Mapping is safe for the store's own files, which are replaced and never shrink.
    """
    if (size := path.stat().st_size) <= ALWAYS_REHASH_BYTES:
        return blake3_file(path)
    hasher = blake3(max_threads=blake3.AUTO)
    with path.open("rb") as file:
        for offset in range(0, size, _MAPPED_BYTES):
            length = min(_MAPPED_BYTES, size - offset)
            with mmap.mmap(file.fileno(), length, access=mmap.ACCESS_READ, offset=offset) as window:
                hasher.update(window)
    return hasher.hexdigest()


class Hasher:
    """A `lazy` one trusts an earlier hash of this process while the file's stamp is the same."""

    def __init__(self, *, lazy: bool = False) -> None:
        self._lazy = lazy

    def digest(self, function: Callable[[Path], str], path: Path) -> str:
        """The hash of a file by `function`."""
        stamp = stamp_of(path)
        if self._lazy and (known := _remembered.get((function, stamp))):
            return known
        found = function(path)
        if stamp[0] > ALWAYS_REHASH_BYTES:
            if len(_remembered) >= _MAX_REMEMBERED:
                _remembered.clear()
            _remembered[function, stamp] = found
        return found

    def source(self, path: str) -> str | None:
        """The SHA-256 of a source, if it is a regular file that can be read."""
        try:
            return self.digest(sha256_file, Path(path)) if os.path.isfile(path) else None
        except OSError:
            return None
