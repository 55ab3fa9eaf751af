"""A lease as its holder sees it: taken, renewed and given back, unless someone else steps in."""

from collections import deque
from contextlib import suppress
from typing import Self

from inward._errors import InwardError
from inward._kernel import Kernel
from inward.internalize._errors import NotAttachedError
from inward.internalize._history import history
from inward.internalize._layout import Layout
from inward.internalize._leases import DEFAULT_LEASE_SECONDS, attach_if, detach, read_lease, use
from inward.internalize._records import DEFAULT_TOOL, AttachResult
from inward.internalize._runtime import Artifact
from inward.internalize._verify import read


class Lease:
    """Attaches an artifact for the length of a `with` block.

    A lease that someone else has detached or replaced is theirs: it is neither renewed nor ended.
    """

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
        self._kernel = kernel
        self._terms = artifact_id, session, tool, lease_seconds
        self._taken: AttachResult | None = None

    def __enter__(self) -> Self:
        self._taken = attach_if(lambda: True, self._kernel, *self._terms)
        return self

    def __exit__(self, *_exception: object) -> None:
        with suppress(NotAttachedError):  # an operator or gc may have ended it already
            if not self._is_replaced():
                detach(self._kernel, self.artifact_id, session=self.session)
        self._taken = None

    def use(self, *, scope: str = "qa") -> Artifact:
        """The verified artifact. Call it before each request, so that a detach stops the next."""
        tool = self._terms[2]
        return use(self._kernel, self.artifact_id, session=self.session, tool=tool, scope=scope)

    def renew(self) -> bool:
        """Attach again if half the time is over, or the adapter was rebuilt.

        Says whether the lease is still ours. It is if it merely ran out, as in a machine's sleep.
        """
        if not (taken := self._taken) or not self._is_ours():
            self._taken = None
            return False
        manifest = read(Layout(self._kernel.home), self.artifact_id).manifest
        age = (self._kernel.now() - taken.attached_at).total_seconds()
        if 2 * age >= self._terms[3] or manifest.adapter_hash != taken.provenance_entry.inputs_hash:
            try:
                self._taken = attach_if(self._is_ours, self._kernel, *self._terms)
            except NotAttachedError:
                self._taken = None
        return self._taken is not None

    def _is_ours(self) -> bool:
        try:
            return not self._is_replaced()
        except NotAttachedError:  # only the history tells gc's work from an operator's
            own = self.artifact_id, self.session
            events = (e for e in history(self._kernel) if (e.artifact_id, e.session_id) == own)
            last = deque(events, maxlen=2)
            return [event.op for event in last] == [
                "internalize.attach",
                "internalize.expire",
            ] and (
                self._taken is not None and last[0].lease_expires_at == self._taken.lease_expires_at
            )

    def _is_replaced(self) -> bool:
        try:
            stored = read_lease(Layout(self._kernel.home), self.session, self.artifact_id)
        except NotAttachedError:
            raise
        except InwardError:
            return False  # damaged, and for its holder to mend
        return not self._taken or stored.lease_expires_at != self._taken.lease_expires_at
