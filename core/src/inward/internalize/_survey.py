"""Looks over the whole store. One bad record hides no other."""

import math
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from typing import Any, Literal, NamedTuple

from attrs import field, frozen

from inward._errors import InwardError
from inward._kernel import Kernel
from inward._support.folders import measure_folder
from inward._support.text import timestamp
from inward._values import OMIT_IF_EMPTY
from inward.internalize import _errors as errors
from inward.internalize._attachments import read_lease
from inward.internalize._hashing import Hasher
from inward.internalize._layout import Layout, names_in
from inward.internalize._records import SCHEMA_VERSION, LeaseRecord
from inward.internalize._stranding import Stranding
from inward.internalize._verify import examine, read
from inward.storage import (
    DamagedRecordError,
    NewerFormatError,
    explaining_os_errors,
    read_small_file,
)

ArtifactState = Literal["present", "expired", "stranded", "damaged", "half-built", "newer-format"]
_FROM_THE_MANIFEST = (
    "source_path",
    "source_hash",
    "base_model_id",
    "internalizer_profile",
    "created_at",
    "expires_at",
)


@frozen(kw_only=True)
class ArtifactSummary:
    """A row of `list`. Only its records were read; `inspect` and `validate` check the hashes.

    A plugin that keeps a source in the home may put a line for people beside it, in `FILE.title`.
    That is the `source_title`.
    """

    artifact_id: str
    state: ArtifactState
    source_path: str | None = None
    source_hash: str | None = None
    base_model_id: str | None = None
    internalizer_profile: str | None = None
    created_at: datetime | None = None
    expires_at: datetime | None = None
    last_used_at: datetime | None = None
    size_bytes: int | None = None
    sessions: tuple[str, ...] = ()
    error: str | None = None
    source_title: str | None = field(default=None, metadata=OMIT_IF_EMPTY)


@frozen(kw_only=True)
class Problem:
    """Something wrong with an artifact or, if there is a `session_id`, with a lease on it."""

    artifact_id: str | None
    session_id: str | None = None
    code: str
    message: str
    recovery: str


@frozen(kw_only=True)
class ValidateResult:
    """What `validate` gives."""

    schema_version: str = SCHEMA_VERSION
    success: bool
    artifacts_checked: int
    leases_checked: int
    problems: tuple[Problem, ...]


class FoundLease(NamedTuple):
    """A lease's file, with its record or the reason that it cannot be read."""

    session: str
    artifact_id: str | None
    record: LeaseRecord | InwardError

    def is_expired(self, now: datetime) -> bool:
        """One that cannot be read may still be live, and so protects its artifact."""
        return isinstance(self.record, LeaseRecord) and now >= self.record.lease_expires_at


@explaining_os_errors("list the artifacts")
def list_artifacts(kernel: Kernel, *, session: str | None = None) -> list[ArtifactSummary]:
    """Every artifact, by id, with the sessions that hold a lease on it. No adapter is read.

    With `session`, only those that it holds, at a cost that does not grow with the store.
    """
    layout, now = Layout(kernel.home), kernel.now()
    if session is None:
        return summarize(kernel, list(find_leases(layout)), now)
    stranding = Stranding(kernel)
    return [
        summary_of(layout, lease.record.artifact_id, (session,), now, stranding)
        for lease in find_leases(layout, [session])
        if isinstance(lease.record, LeaseRecord) and not lease.is_expired(now)
    ]


@explaining_os_errors("validate the store")
def validate(kernel: Kernel) -> ValidateResult:
    """Check every artifact in full, and every lease. Merely having expired is no fault."""
    layout, now = Layout(kernel.home), kernel.now()
    ids, leases = layout.ids(), list(find_leases(layout))
    source_hash = cache(Hasher().source)  # many artifacts may share one source

    def problems_of(artifact_id: str) -> list[InwardError]:
        try:
            with explaining_os_errors(f"read {artifact_id}"):
                known = source_hash(read(layout, artifact_id).manifest.source_path)
                problems = examine(kernel, artifact_id, source_hash=known).problems
        except errors.UnknownArtifactError:
            return [_half_built(artifact_id)] if layout.artifact(artifact_id).exists() else []
        except InwardError as error:
            return [error]
        return [p for p in problems if not isinstance(p, errors.ArtifactExpiredError)]

    problems = [_problem(problem, found) for found in ids for problem in problems_of(found)]
    problems += (
        _problem(problem, lease.artifact_id, lease.session)
        for lease in leases
        if (problem := _lease_problem(layout, lease, now))
    )
    return ValidateResult(
        success=not problems,
        artifacts_checked=len(ids),
        leases_checked=len(leases),
        problems=tuple(problems),
    )


def find_leases(layout: Layout, sessions: list[str] | None = None) -> Iterator[FoundLease]:
    """Every lease of these sessions, or of all."""
    for session in sessions or names_in(layout.sessions):
        try:
            with explaining_os_errors(f"read the session {session}"):
                names = names_in(layout.leases(session))
        except InwardError as error:
            yield FoundLease(session, None, error)
            continue
        for name in names:
            if name.startswith("mount_") and name.endswith(".json"):
                artifact_id = name.removeprefix("mount_").removesuffix(".json")
                try:
                    with explaining_os_errors(f"read the lease {name}"):
                        yield FoundLease(
                            session, artifact_id, read_lease(layout, session, artifact_id)
                        )
                except errors.NotAttachedError:
                    continue  # detached since the folder was listed
                except InwardError as error:
                    yield FoundLease(session, artifact_id, error)


def summarize(kernel: Kernel, leases: list[FoundLease], now: datetime) -> list[ArtifactSummary]:
    """The rows of `list`."""
    layout, stranding, holders = Layout(kernel.home), Stranding(kernel), defaultdict(list)
    for lease in leases:
        if not lease.is_expired(now):
            holders[lease.artifact_id].append(lease.session)
    return [
        summary_of(layout, found, tuple(holders[found]), now, stranding) for found in layout.ids()
    ]


def summary_of(
    layout: Layout, artifact_id: str, sessions: tuple[str, ...], now: datetime, stranding: Stranding
) -> ArtifactSummary:
    """One row of `list`."""
    facts: dict[str, Any] = {}
    why_stranded = None
    try:
        with explaining_os_errors(f"read {artifact_id}"):
            if (folder := layout.artifact(artifact_id)).is_dir():
                last_used = datetime.fromtimestamp(folder.stat().st_mtime, UTC)
                facts |= {"size_bytes": size_of(folder), "last_used_at": last_used}
            stored = read(layout, artifact_id)
        facts |= {name: getattr(stored.manifest, name) for name in _FROM_THE_MANIFEST}
        facts["source_title"] = _title_of(layout, stored.manifest.source_path)
        problem = stored.unusable
        state: ArtifactState = "expired" if stored.manifest.is_expired(now) else "present"
        if state == "present" and not problem:
            why_stranded = stranding.reason(stored.manifest, stored.seal)
            state = "stranded" if why_stranded else state
    except errors.UnknownArtifactError:
        state, problem = "half-built", _half_built(artifact_id)
    except InwardError as error:
        state, problem = "damaged", error
    if problem and state != "half-built":
        state = "newer-format" if isinstance(problem, NewerFormatError) else "damaged"
    error_text = problem.message if problem else why_stranded
    return ArtifactSummary(
        artifact_id=artifact_id, state=state, sessions=sessions, error=error_text, **facts
    )


def _title_of(layout: Layout, source: str) -> str | None:
    with suppress(InwardError, OSError, ValueError):
        if source.startswith(layout.real_home):
            return read_small_file(Path(f"{source}.title"), recovery="").decode()
    return None


def size_of(folder: Path) -> int:
    """The bytes of the files in a folder."""
    return measure_folder(folder, seconds=math.inf).bytes


def _lease_problem(layout: Layout, lease: FoundLease, now: datetime) -> InwardError | None:
    if isinstance(lease.record, InwardError):
        return lease.record
    if not lease.is_expired(now):
        try:
            layout.find(lease.record.artifact_id)
        except InwardError:
            return errors.UnknownArtifactError(
                f"{lease.session} holds a lease on {lease.artifact_id}, which is gone.",
                recovery="Detach it.",
            )
        return None
    return errors.LeaseExpiredError(
        f"The lease of {lease.session} on {lease.artifact_id} expired at "
        f"{timestamp(lease.record.lease_expires_at)}, and was left behind.",
        recovery="Detach it, or run `inward internalize gc`.",
    )


def _half_built(artifact_id: str) -> InwardError:
    return DamagedRecordError(
        f"{artifact_id} has no manifest.", recovery="Run `inward internalize gc`."
    )


def _problem(problem: InwardError, artifact_id: str | None, session: str | None = None) -> Problem:
    return Problem(
        artifact_id=artifact_id,
        session_id=session,
        code=problem.code,
        message=problem.message,
        recovery=problem.recovery,
    )
