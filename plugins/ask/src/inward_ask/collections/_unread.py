"""Runs the readers of changed files while the index is not locked, since they may take hours."""

import os
import threading
from collections.abc import Iterable
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import suppress
from typing import Self

from attrs import frozen

import inward
from inward.documents import Document, DocumentError
from inward.storage import explaining_os_errors, locked
from inward_ask.collections._definition import Collection, index_path
from inward_ask.collections._walking import Found

_SMALL_BYTES = 100_000  # a larger file is read alone, and shows its own progress
_MOST_THREADS = 4


@frozen
class Unread:
    """The changed files of a collection that need a reader."""

    _kernel: inward.Kernel
    _collection: Collection
    _files: list[Found]
    _isolated: tuple[str, ...]

    @classmethod
    def among(
        cls, kernel: inward.Kernel, collection: Collection, changed: Iterable[Found]
    ) -> Self | None:
        due = [file for file in changed if not file.skipped]
        readers = kernel.declared(inward.DocumentReader) if due else []
        suffixes = tuple(suffix for reader in readers for suffix in reader.suffixes)
        files = sorted(file for file in due if _name_of(file).endswith(suffixes))
        # Only these are known to bear being called side by side.
        own = {suffix for reader in readers if not reader.isolated for suffix in reader.suffixes}
        return cls(kernel, collection, files, tuple(set(suffixes) - own)) if files else None

    def read_into_cache(self, progress: inward.Progress) -> None:
        """What fails here is told when it is indexed. A second caller waits for the first."""
        name, done, total = self._collection.name, 0, sum(file.size for file in self._files)
        label, stopped = f"Reading the files of {name}", threading.Event()
        lock = index_path(self._kernel, self._collection).with_suffix(".reading.lock")

        def give_up_if_stopped(*_progress: object, **_unit: object) -> None:
            if stopped.is_set():
                raise CancelledError

        progress(label, done, total, unit="bytes")
        pool = ThreadPoolExecutor(min(os.cpu_count() or 1, _MOST_THREADS))
        with explaining_os_errors(f"index {name}"), locked(lock):
            try:
                small = {
                    file: pool.submit(self._read, file, give_up_if_stopped)
                    for file in self._files
                    if file.size < _SMALL_BYTES and _name_of(file).endswith(self._isolated)
                }
                for file in sorted(self._files, key=lambda file: file not in small):
                    progress(label, done, total, unit="bytes")
                    if file in small:
                        small[file].result()
                    else:
                        self._read(file, progress)
                    done += file.size
            finally:
                stopped.set()
                pool.shutdown(wait=False, cancel_futures=True)

    def _read(self, file: Found, progress: inward.Progress) -> None:
        with suppress(DocumentError):
            encoding = self._collection.encoding
            _ = Document(self._kernel, file.path, encoding=encoding, progress=progress).text


def _name_of(file: Found) -> str:
    return file.path.lower().removesuffix(".gz")
