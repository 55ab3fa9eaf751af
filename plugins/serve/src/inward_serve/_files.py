"""A file that the server was given, through all its edits."""

import threading
from datetime import timedelta

import inward
from inward.documents import Document
from inward.internalize import Lease

_PAUSE_AFTER_FAILURE = timedelta(minutes=1)


class ServedFile:
    """`artifact_id` is of the file as it first was. `lease` is the server's own, if any."""

    def __init__(
        self,
        kernel: inward.Kernel,
        path: str,
        first_hash: str,
        artifact_id: str,
        lease: Lease | None,
    ) -> None:
        self.path, self.artifact_id, self.lease = path, artifact_id, lease
        self._kernel, self._first_hash = kernel, first_hash
        self._paused_until = kernel.now()
        self.renewing = threading.Lock()

    @property
    def was_edited(self) -> bool:
        try:
            return Document(self._kernel, self.path).hash != self._first_hash
        except inward.InwardError:
            return False  # an artifact outlives its source

    def renew(self, *, is_routine: bool = False) -> None:
        """Renew the lease if it is due, and forget it once an operator has ended it."""
        with self.renewing:
            now = self._kernel.now()
            if not self.lease or (is_routine and now < self._paused_until):
                return
            try:
                if not self.lease.renew():
                    self.lease = None
            except (inward.InwardError, OSError):  # a request for the artifact says what is wrong
                self._paused_until = now + _PAUSE_AFTER_FAILURE
