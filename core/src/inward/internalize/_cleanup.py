"""`remove` and `gc`. Both hold the store's lock, so that no lease can begin under them."""

import os
import shlex
from collections.abc import Iterator
from contextlib import nullcontext
from datetime import datetime, timedelta
from pathlib import Path
from typing import Literal, NamedTuple

from attrs import evolve, field, frozen

from inward._errors import InwardError, UsageError
from inward._kernel import Kernel
from inward._support.run_ids import RUN_ID
from inward._values import OMIT_IF_EMPTY
from inward.internalize._conversions import (
    FoundConversion,
    discard_conversion,
    find_conversions,
    is_conversion,
)
from inward.internalize._errors import ArtifactInUseError
from inward.internalize._history import append
from inward.internalize._layout import Layout, delete, is_id, names_in
from inward.internalize._leftovers import Leftovers
from inward.internalize._records import SCHEMA_VERSION, Event
from inward.internalize._stranding import Stranding
from inward.internalize._survey import (
    ArtifactSummary,
    find_leases,
    list_artifacts,
    size_of,
    summarize,
    summary_of,
)
from inward.storage import explaining_os_errors, is_locked, locked

_CHECKPOINTS_KEPT = timedelta(days=7)

Reason = Literal[
    "expired-lease",
    "expired",
    "stranded",
    "half-built",
    "orphaned",
    "superseded",
    "least-recently-used",
]


@frozen(kw_only=True)
class Removal:
    """An artifact that went or, if there is a `session_id`, a lease on it.

    The id of a converted `model` starts with `cnv_`.
    """

    artifact_id: str
    session_id: str | None = None
    model: str | None = field(default=None, metadata=OMIT_IF_EMPTY)
    reason: Reason
    size_bytes: int = 0


@frozen(kw_only=True)
class GcResult:
    """What `gc` gives. `kept_bytes` can exceed the cap, since leased artifacts stay.

    `leftovers` are the other files and folders of the home that went.
    """

    schema_version: str = SCHEMA_VERSION
    dry_run: bool
    removed: tuple[Removal, ...]
    freed_bytes: int
    kept_bytes: int
    leftovers: tuple[str, ...] = ()


@frozen(kw_only=True)
class RemoveResult:
    """What `remove` gives."""

    schema_version: str = SCHEMA_VERSION
    success: bool = True
    artifact_id: str
    freed_bytes: int


@explaining_os_errors("remove the artifact")
def remove(kernel: Kernel, artifact_id: str) -> RemoveResult:
    """Delete an artifact, damaged or not, unless it is under a live lease.

    Raises `UnknownArtifactError` or `ArtifactInUseError`.
    """
    layout, now = Layout(kernel.home), kernel.now()
    if not (folder := layout.artifact(artifact_id)).exists():
        layout.find(artifact_id)  # refuses an unknown id before a home is made for the lock
    with layout.exclusive():
        leases = [lease for lease in find_leases(layout) if lease.artifact_id == artifact_id]
        if sessions := [lease.session for lease in leases if not lease.is_expired(now)]:
            raise ArtifactInUseError(
                f"{artifact_id} is leased to {', '.join(sessions)}.",
                recovery=f"End the lease first: `inward internalize detach --id {artifact_id} "
                f"--session {shlex.quote(sessions[0])}`.",
            )
        summary = summary_of(layout, artifact_id, (), now, Stranding(kernel))
        if summary.state == "newer-format":
            raise InwardError(str(summary.error), recovery="Upgrade inward.", code="E_NEWER_FORMAT")
        layout.discard(folder)
        for lease in leases:
            _drop_lease(kernel, lease.session, artifact_id, now)
    return RemoveResult(artifact_id=artifact_id, freed_bytes=summary.size_bytes or 0)


@explaining_os_errors("collect garbage")
def gc(kernel: Kernel, *, max_size: int | None = None, dry_run: bool = False) -> GcResult:
    """Delete what is of no use: expired leases, expired, stranded and half-built artifacts,
    conversions of former models, checkpoints that are a week old, and what the sweepers name,
    such as the text of a file that no collection has any more.

    Then delete the artifacts that an edit has superseded, and the least recently used artifacts and
    conversions, until at most `max_size` bytes are left. Nothing in use goes, and nothing in a
    newer format.

    Gives what went, or with `dry_run` would go. Raises `UsageError` for a negative size.
    """
    if max_size is not None and max_size < 0:
        raise UsageError(f"The size {max_size} is negative.", recovery="Give 0 or more.")
    leftovers = Leftovers(kernel, dry_run=dry_run)
    leftovers.sweep()
    result = collect(kernel, max_size=max_size, dry_run=dry_run, leftovers=leftovers)
    gone = {removal.artifact_id for removal in result.removed if not removal.session_id}
    kept = (a.source_path for a in list_artifacts(kernel) if a.artifact_id not in gone)
    leftovers.sweep_texts(map(Path, filter(None, kept)))
    return evolve(
        result,
        freed_bytes=result.freed_bytes + sum(leftovers.sizes.values()),
        leftovers=tuple(str(path) for path, size in leftovers.sizes.items() if size),
    )


@explaining_os_errors("collect garbage")
def collect(
    kernel: Kernel,
    *,
    max_size: int | None,
    dry_run: bool,
    spare: str = "",
    leftovers: Leftovers | None = None,
) -> GcResult:
    """The store's part of `gc`. Without `leftovers` it only makes room among the artifacts."""
    layout, now = Layout(kernel.home), kernel.now()
    acts = not dry_run and layout.sessions.parent.exists()
    abandoned = list(_sweep(layout, layout.workshops, acts=acts))
    abandoned += _sweep(layout, layout.checkpoints, acts=acts, before=now - _CHECKPOINTS_KEPT)
    with layout.exclusive() if acts else nullcontext():
        leases = list(find_leases(layout))
        artifacts = summarize(kernel, leases, now)
        superseded = _superseded(artifacts, layout.real_home) if max_size is not None else set()
        conversions = list(find_conversions(layout)) if leftovers else []
        total = sum(a.size_bytes or 0 for a in artifacts) + sum(c.size_bytes for c in conversions)
        orphaned = {
            a.artifact_id for a in artifacts if leftovers and leftovers.covers(a.source_path)
        }
        candidates = [
            *_removable(artifacts, superseded, orphaned, spare),
            *_removable_of(conversions),
        ]
        removed = list(_choose(candidates, total, max_size))
        expired = [
            Removal(artifact_id=lease.artifact_id, session_id=lease.session, reason="expired-lease")
            for lease in leases
            if lease.artifact_id and lease.is_expired(now)
        ]
        if acts:
            # Artifacts first: on a full disk, the history needs the room that they leave.
            removed = [removal for removal in removed if _discard(layout, removal)]
            if expired:
                layout.empty_trash()
            for removal in expired:
                _drop_lease(kernel, str(removal.session_id), removal.artifact_id, now)
            _sweep_sessions(layout, {lease.session for lease in leases})
    freed = sum(removal.size_bytes for removal in removed)
    return GcResult(
        dry_run=dry_run,
        removed=(*expired, *abandoned, *removed),
        freed_bytes=freed + sum(removal.size_bytes for removal in abandoned),
        kept_bytes=total - freed,
    )


def _superseded(artifacts: list[ArtifactSummary], home: str) -> set[str]:
    """Those whose source was read again with other content, or lay in the home and is gone."""
    latest = sorted(
        (a for a in artifacts if a.created_at), key=lambda a: (a.created_at, a.last_used_at)
    )
    current = {artifact.source_path: artifact.source_hash for artifact in latest}
    return {
        a.artifact_id
        for a in latest
        if a.source_hash != current[a.source_path]
        or (str(a.source_path).startswith(home) and not os.path.exists(str(a.source_path)))
    }


class _Candidate(NamedTuple):
    """Something that may go. What `is_useless` goes even if there is room."""

    removal: Removal
    last_used_at: datetime | None
    is_useless: bool


def _removable(
    artifacts: list[ArtifactSummary], superseded: set[str], orphaned: set[str], spare: str
) -> Iterator[_Candidate]:
    for a in artifacts:
        # What has no size is a link, or unreadable: not ours to delete.
        if (
            a.sessions
            or a.state == "newer-format"
            or a.size_bytes is None
            or a.artifact_id == spare
        ):
            continue
        reason: Reason = "superseded" if a.artifact_id in superseded else "least-recently-used"
        if a.state in ("expired", "stranded", "half-built"):
            reason = a.state
        elif a.artifact_id in orphaned:
            reason = "orphaned"
        removal = Removal(artifact_id=a.artifact_id, reason=reason, size_bytes=a.size_bytes)
        yield _Candidate(removal, a.last_used_at, is_useless=reason in (a.state, "orphaned"))


def _removable_of(conversions: list[FoundConversion]) -> Iterator[_Candidate]:
    for c in conversions:
        if c.state != "kept":
            reason: Reason = "least-recently-used" if c.state == "present" else c.state
            removal = Removal(
                artifact_id=c.id, model=c.model, reason=reason, size_bytes=c.size_bytes
            )
            yield _Candidate(removal, c.last_used_at, is_useless=c.state != "present")


def _choose(candidates: list[_Candidate], total: int, max_size: int | None) -> Iterator[Removal]:
    def turn(candidate: _Candidate) -> tuple[object, ...]:
        is_superseded = candidate.removal.reason == "superseded"
        return not candidate.is_useless, not is_superseded, candidate.last_used_at

    for candidate in sorted(candidates, key=turn):
        if not candidate.is_useless and (max_size is None or total <= max_size):
            return
        total -= candidate.removal.size_bytes
        yield candidate.removal


def _discard(layout: Layout, removal: Removal) -> bool:
    if is_conversion(removal.artifact_id):
        return discard_conversion(layout, removal.artifact_id)
    layout.discard(layout.artifact(removal.artifact_id))
    return True


def _sweep(
    layout: Layout, place: Path, *, acts: bool, before: datetime | None = None
) -> Iterator[Removal]:
    """What killed builds left behind, `before` a time. A build that is running holds its lock."""
    names = {name.removesuffix(".lock") for name in names_in(place)}
    for artifact_id in sorted(filter(is_id, names)):
        folder, lock = place / artifact_id, layout.workshop_lock(artifact_id)
        with locked(lock, wait=False) if acts else nullcontext(not is_locked(lock)) as is_free:
            if not is_free or not folder.exists():
                continue
            if before is None or folder.stat().st_mtime < before.timestamp():
                yield Removal(
                    artifact_id=artifact_id, reason="half-built", size_bytes=size_of(folder)
                )
                if acts:
                    delete(folder)


def _sweep_sessions(layout: Layout, leasing: set[str]) -> None:
    """A run's session is used once, and the history has all that its folder says."""
    for session in names_in(layout.sessions):
        if RUN_ID.fullmatch(session) and session not in leasing:
            delete(layout.sessions / session)


def _drop_lease(kernel: Kernel, session: str, artifact_id: str, now: datetime) -> None:
    layout = Layout(kernel.home)
    (path := layout.lease(session, artifact_id)).unlink()
    event = Event(
        op="internalize.expire",
        artifact_id=artifact_id,
        session_id=session,
        lease_id=path.stem,
        timestamp=now,
    )
    append(layout, event)
    kernel.notify("lease.ended", event)
