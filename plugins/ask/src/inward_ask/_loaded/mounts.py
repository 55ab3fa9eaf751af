"""The mounted adapters of every loaded model, under one cap."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import TYPE_CHECKING

from attrs import define

from inward.internalize import Artifact, Mount
from inward.storage import Stamp
from inward_ask._loaded.turns import GaveUpError

if TYPE_CHECKING:
    from inward_ask._loaded.runtimes import Loaded


@define(eq=False, kw_only=True)
class Mounted:
    """`version` tells one build of an artifact from another."""

    mount: Mount
    window: int | None
    owner: Loaded
    artifact_id: str
    version: tuple[object, ...]
    resources: ExitStack
    users: int = 1


class Mounts:
    """The least recently used make room. One that is in use stays, even above the cap."""

    def __init__(self, max_bytes: int) -> None:
        self._max_bytes = max_bytes
        self._lock = threading.RLock()
        self._mounted: list[Mounted] = []

    @property
    def sizes(self) -> list[int]:
        return [mounted.mount.size_bytes for mounted in list(self._mounted)]

    @contextmanager
    def using(
        self, owner: Loaded, artifact: Artifact, verify: Callable[[], object]
    ) -> Iterator[Mounted]:
        """The artifact's mount. The caller holds one of the owner's turns.

        `verify` is called after a new mount has read the adapter, which may have been damaged since
        the caller checked it.
        """
        # The very file counts: a rebuild may give the same hash, while the old file is damaged.
        file = artifact.adapter.stat()
        version = artifact.manifest.adapter_hash, file.st_ino, Stamp.of(file)
        if not (mounted := self._join(owner, artifact.id, version)):
            with owner.preparing:  # so that two requests do not both mount it
                mounted = self._join(owner, artifact.id, version)
                mounted = mounted or self._mount(owner, artifact, version, file.st_size, verify)
        try:
            self._make_room(0)  # a mount grows with its conversations
            yield mounted
        finally:
            with self._lock:
                mounted.users -= 1

    def close_all_of(self, owner: Loaded) -> None:
        with self._lock, ExitStack() as closing:
            for mounted in [m for m in self._mounted if m.owner is owner]:
                self._mounted.remove(mounted)
                closing.push(mounted.resources)

    def _join(self, owner: Loaded, artifact_id: str, version: object) -> Mounted | None:
        with self._lock:
            for mounted in [m for m in self._mounted if m.artifact_id == artifact_id]:
                if mounted.owner is owner and mounted.version == version:
                    mounted.users += 1
                    self._mounted.remove(mounted)
                    self._mounted.append(mounted)
                    return mounted
                self._evict(mounted)
        return None

    def _mount(
        self,
        owner: Loaded,
        artifact: Artifact,
        version: tuple[object, ...],
        size: int,
        verify: Callable[[], object],
    ) -> Mounted:
        self._make_room(size)
        with ExitStack() as resources:
            mount = resources.enter_context(owner.runtime.mount(artifact))
            verify()
            mounted = Mounted(
                mount=mount,
                window=owner.runtime.window,
                owner=owner,
                artifact_id=artifact.id,
                version=version,
                resources=resources.pop_all(),
            )
        with self._lock:
            self._mounted.append(mounted)
        return mounted

    def _make_room(self, needed: int) -> None:
        with self._lock:
            excess = sum(self.sizes) + needed - self._max_bytes
            for mounted in list(self._mounted):
                if excess <= 0:
                    break
                size = mounted.mount.size_bytes
                if self._evict(mounted):
                    excess -= size

    def _evict(self, mounted: Mounted) -> bool:
        """Unmounting is a call on the runtime too, so it needs a turn that is free now."""
        if not mounted.users:
            with suppress(GaveUpError), mounted.owner.answers.take(should_stop=lambda: True):
                self._mounted.remove(mounted)
                mounted.resources.close()
                return True
        return False
