"""Hashes of files, and this process's memory of them."""

import hashlib
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from blake3 import blake3

_READ_SIZE = 1 << 20  # stays in the processor's cache between the read and the hash
_SECOND_NS = 1_000_000_000
_FINE_TICK_NS, _COARSE_TICK_NS = _SECOND_NS // 50, 2 * _SECOND_NS
_TRUSTED_SECONDS = 600  # a failing disk changes no stamp
_MAX_REMEMBERED = 4096


class Stamp(NamedTuple):
    """Changes with any write to a file, except within one tick of the clock."""

    size: int
    device: int
    inode: int
    modified_ns: int
    changed_ns: int

    @property
    def is_settled(self) -> bool:
        """Whether that tick is over. Some file systems count whole seconds."""
        tick = _FINE_TICK_NS if self.changed_ns % _SECOND_NS else _COARSE_TICK_NS
        return time.time_ns() - self.changed_ns > tick


class _Known(NamedTuple):
    digest: str
    until: float


_remembered: dict[tuple[object, Stamp], _Known] = {}


def stamp_of(path: Path) -> Stamp:
    found = path.stat()
    return Stamp(found.st_size, found.st_dev, found.st_ino, found.st_mtime_ns, found.st_ctime_ns)


def cached_hash(function: Callable[[Path], str], path: Path, *, refresh: bool = False) -> str:
    """`function(path)`, or what that gave in the last ten minutes if the file is untouched since.

    With `refresh` the file is read in any case.
    """
    stamp = stamp_of(path)
    known = _remembered.get((function, stamp))
    if known and not refresh and time.monotonic() < known.until:
        return known.digest
    may_remember = stamp.is_settled
    digest = function(path)
    if may_remember and stamp_of(path) == stamp:
        if len(_remembered) >= _MAX_REMEMBERED:
            _remembered.clear()
        _remembered[function, stamp] = _Known(digest, time.monotonic() + _TRUSTED_SECONDS)
    return digest


def sha256_file(path: Path) -> str:
    """The SHA-256 of a file, in constant memory."""
    with path.open("rb", buffering=0) as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def blake3_file(path: Path) -> str:
    """The BLAKE3 of a file, in constant memory.

    It reads rather than maps: a mapped file that shrinks kills the process with SIGBUS.
    """
    hasher, buffer = blake3(), memoryview(bytearray(_READ_SIZE))
    with path.open("rb", buffering=0) as file:
        while size := file.readinto(buffer):
            hasher.update(buffer[:size])
    return hasher.hexdigest()
