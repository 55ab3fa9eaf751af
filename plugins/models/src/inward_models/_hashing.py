"""Hashes several files at once, each in one pass and in constant memory."""

import hashlib
import os
import threading
from collections.abc import Callable, Collection, Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from attrs import evolve
from blake3 import blake3

import inward
from inward.storage import Stamp

# Small enough to stay in the processor's cache between the read and the hash. A mapped file is
# slower, and kills the process with SIGBUS if it shrinks.
_READ_SIZE = 1 << 18
_REPORT_SIZE = 16 << 20
_MAX_THREADS = 8


class Digest(NamedTuple):
    """The hashes of a file. They mean nothing unless it was `steady` while it was read."""

    blake3: str
    sha256: str | None
    stamp: Stamp
    steady: bool


def hash_files(
    paths: Iterable[Path], label: str, progress: inward.Progress, *, sha256: Collection[Path] = ()
) -> dict[Path, Digest]:
    """The BLAKE3 of each file and, in the same read, the SHA-256 of those in `sha256`."""
    sizes = {path: path.stat().st_size for path in paths}
    if not sizes:
        return {}
    done, total, lock, cancelled = 0, sum(sizes.values()), threading.Lock(), threading.Event()

    def advance(count: int) -> bool:
        nonlocal done
        with lock:
            done += count
            progress(label, min(done, total), total, unit="bytes")
        return not cancelled.is_set()

    advance(0)
    largest_first = sorted(sizes, key=sizes.__getitem__, reverse=True)
    with ThreadPoolExecutor(min(os.cpu_count() or 1, _MAX_THREADS)) as pool:
        try:
            digests = pool.map(lambda path: _hash(path, path in sha256, advance), largest_first)
            return dict(zip(largest_first, digests, strict=True))
        finally:
            cancelled.set()  # after Ctrl-C or an error, the other threads stop too


def _hash(path: Path, with_sha256: bool, advance: Callable[[int], bool]) -> Digest:
    fast, slow = blake3(), hashlib.sha256() if with_sha256 else None
    buffer, read, reported = memoryview(bytearray(_READ_SIZE)), 0, 0
    with path.open("rb", buffering=0) as file:
        before = Stamp.of(os.fstat(file.fileno()))
        is_settled = before.is_settled
        while read <= before.size and (size := file.readinto(buffer)):
            fast.update(buffer[:size])
            if slow:
                slow.update(buffer[:size])
            if (read := read + size) - reported >= _REPORT_SIZE:
                if not advance(read - reported):
                    break
                reported = read
        advance(read - reported)
        is_steady = read == before.size and Stamp.of(os.fstat(file.fileno())) == before
    if not is_settled:
        before = evolve(before, changed_ns=0)  # so that the next check hashes it again
    return Digest(fast.hexdigest(), slow.hexdigest() if slow else None, before, is_steady)
