"""Hashes of files, and this process's memory of them."""

import hashlib
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from blake3 import blake3

from inward._support.stamps import identity_of

_READ_SIZE = 1 << 20  # stays in the processor's cache between the read and the hash
_TRUSTED_SECONDS = 600  # a failing disk changes no stamp
_MAX_REMEMBERED = 4096


class _Known(NamedTuple):
    digest: str
    until: float


_remembered: dict[tuple[object, object], _Known] = {}


def cached_hash(function: Callable[[Path], str], path: Path, *, refresh: bool = False) -> str:
    """`function(path)`, or what that gave in the last ten minutes if the file is untouched since.

    With `refresh` the file is read in any case.
    """
    _, _, stamp = identity = identity_of(path)
    known = _remembered.get((function, identity))
    if known and not refresh and time.monotonic() < known.until:
        return known.digest
    may_remember = stamp.is_settled
    digest = function(path)
    if may_remember and identity_of(path) == identity:
        if len(_remembered) >= _MAX_REMEMBERED:
            _remembered.clear()
        _remembered[function, identity] = _Known(digest, time.monotonic() + _TRUSTED_SECONDS)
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
