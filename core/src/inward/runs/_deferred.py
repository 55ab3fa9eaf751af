"""A live run's writes, which are committed in the background: an agent should not wait for a disk.

While some are pending, a marker file tells the run's readers in every process to wait for them.
"""

from __future__ import annotations

import os
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from inward._errors import InwardError
from inward._support.run_ids import RUN_ID
from inward._support.threads import Mailbox
from inward.runs._database import lock_path, reading, transaction

if TYPE_CHECKING:
    from sqlite3 import Connection

_PATIENCE_SECONDS = 1  # of a reader; a stream of calls may keep the marker there for good


class DeferredWrites:
    def __init__(self, home: Path, run_id: str, on_error: Callable[[InwardError], None]) -> None:
        self._home, self._run_id, self._on_error = home, run_id, on_error
        self._marker = marker_path(home, run_id)
        self._lock, self._pending = threading.Lock(), 0
        self._mailbox = Mailbox(self._commit, idle_seconds=600)
        self._pid = os.getpid()
        self.wait, self.close = self._mailbox.wait, self._mailbox.close

    def add(self, write: Callable[[Connection], object]) -> None:
        if os.getpid() != self._pid:  # a forked child may end without waiting for any thread
            self._apply([write])
            return
        with self._lock, suppress(OSError):
            self._pending += 1
            if self._pending == 1:
                os.close(os.open(self._marker, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600))
        self._mailbox.put(write)

    def _apply(self, writes: list[Callable[[Connection], object]]) -> None:
        try:
            with reading(self._run_id), transaction(self._home) as database:
                for write in writes:
                    write(database)
        except InwardError as error:
            self._on_error(error)

    def _commit(self, writes: list[Callable[[Connection], object]]) -> None:
        try:
            self._apply(writes)
        finally:
            with self._lock, suppress(OSError):
                self._pending -= len(writes)
                if not self._pending:
                    self._marker.unlink()


def marker_path(home: Path, run_id: str) -> Path:
    return lock_path(home, run_id).with_suffix(".pending")


def wait_for_writes(home: Path, run_id: str) -> None:
    """Wait until what the run has reported is in the ledger."""
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while RUN_ID.fullmatch(run_id) and os.path.lexists(marker_path(home, run_id)):
        if time.monotonic() > deadline:
            return
        time.sleep(0.002)
