"""A lease as its holders see it: taken, renewed and given back, unless someone else steps in."""

import threading
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from typing import Self
from weakref import WeakValueDictionary

from inward._errors import InwardError
from inward._kernel import Kernel
from inward.internalize._attachments import (
    DEFAULT_LEASE_SECONDS,
    attach_if,
    detach,
    read_lease,
    use,
)
from inward.internalize._errors import NotAttachedError
from inward.internalize._history import history
from inward.internalize._layout import Layout
from inward.internalize._records import DEFAULT_TOOL, AttachResult
from inward.internalize._runtime import Artifact
from inward.internalize._verify import read


class _Holders:
    """Those in this process who hold one session's lease on one artifact."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.count = 0
        self.taken: AttachResult | None = None


_holders = WeakValueDictionary[tuple[object, ...], _Holders]()
_finding_holders = threading.Lock()


class Lease:
    """Attaches an artifact for the length of a `with` block.

    Blocks that overlap in one process share the session's lease, and the last to end detaches it.
    A lease that someone else has detached or replaced is theirs: it is neither renewed nor ended.
    Inside the block, `artifact` is as it was verified when the lease was taken.
    """

    artifact: Artifact

    def __init__(
        self,
        kernel: Kernel,
        artifact_id: str,
        *,
        session: str,
        tool: str = DEFAULT_TOOL,
        lease_seconds: int = DEFAULT_LEASE_SECONDS,
    ) -> None:
        self.artifact_id = artifact_id
        self.session = session
        self._kernel, self._tool, self._seconds = kernel, tool, lease_seconds
        with _finding_holders:
            self._holders = _holders.setdefault((kernel.home, session, artifact_id), _Holders())

    def __enter__(self) -> Self:
        with self._holders.lock:
            self._attach(lambda: True)
            self._holders.count += 1
        return self

    def __exit__(self, *_exception: object) -> None:
        with self._holders.lock:
            self._holders.count -= 1
            if self._holders.count:
                return
            with suppress(NotAttachedError):  # an operator or gc may have ended it already
                if not self._is_replaced():
                    detach(self._kernel, self.artifact_id, session=self.session)
            self._holders.taken = None

    def use(self, *, scope: str = "qa") -> Artifact:
        """The verified artifact. Call it before each request, so that a detach stops the next."""
        return use(
            self._kernel, self.artifact_id, session=self.session, tool=self._tool, scope=scope
        )

    def renew(self) -> bool:
        """Attach again if half the time is over, or the adapter was rebuilt.

        Says whether the lease is still ours. It is if it merely ran out, as in a machine's sleep.
        """
        with self._holders.lock:
            taken = self._holders.taken
            try:
                if not taken or not self._is_ours():
                    self._holders.taken = None
                elif self._is_due(taken):
                    self._attach(self._is_ours)
            except NotAttachedError:
                self._holders.taken = None
            return self._holders.taken is not None

    def _attach(self, is_wanted: Callable[[], bool]) -> None:
        self._holders.taken, self.artifact = attach_if(
            is_wanted, self._kernel, self.artifact_id, self.session, self._tool, self._seconds
        )

    def _is_due(self, taken: AttachResult) -> bool:
        manifest = read(Layout(self._kernel.home), self.artifact_id).manifest
        age = (self._kernel.now() - taken.attached_at).total_seconds()
        was_rebuilt = manifest.adapter_hash != taken.provenance_entry.inputs_hash
        return was_rebuilt or 2 * age >= self._seconds

    def _is_ours(self) -> bool:
        try:
            return not self._is_replaced()
        except NotAttachedError:
            return self._was_collected()

    def _was_collected(self) -> bool:
        """Only the history tells gc's work from an operator's."""
        own = self.artifact_id, self.session
        events = (e for e in history(self._kernel) if (e.artifact_id, e.session_id) == own)
        last = deque(events, maxlen=2)
        if [event.op for event in last] != ["internalize.attach", "internalize.expire"]:
            return False
        return self._ends_at(last[0].lease_expires_at)

    def _is_replaced(self) -> bool:
        try:
            stored = read_lease(Layout(self._kernel.home), self.session, self.artifact_id)
        except NotAttachedError:
            raise
        except InwardError:
            return False  # damaged, and for its holder to mend
        return not self._ends_at(stored.lease_expires_at)

    def _ends_at(self, time: datetime | None) -> bool:
        taken = self._holders.taken
        return taken is not None and taken.lease_expires_at == time
