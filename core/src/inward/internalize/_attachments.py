"""The stored leases: a session's right to use an artifact, checked at every use."""

import os
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from typing import Any

from attrs import asdict, fields_dict

from inward._errors import UsageError
from inward._kernel import Kernel
from inward._support.text import timestamp
from inward.internalize._errors import (
    LeaseExpiredError,
    NotAttachedError,
    NotPermittedError,
)
from inward.internalize._expiry import expiry
from inward.internalize._history import append
from inward.internalize._layout import Layout, delete, mark_used
from inward.internalize._records import (
    DEFAULT_TOOL,
    AttachResult,
    DetachResult,
    Event,
    LeaseRecord,
    Manifest,
    ProvenanceEntry,
)
from inward.internalize._runtime import Artifact
from inward.internalize._verify import EXPIRY_TOLERANCE_SECONDS, Findings, examine
from inward.storage import (
    DamagedRecordError,
    UnsafePathError,
    explaining_os_errors,
    parse_record,
    read_small_file,
    write_record,
)

DEFAULT_LEASE_SECONDS = 1800
_ATTACH_AGAIN = "Attach it with `inward internalize attach --id ID --session SESSION`."


def attach(
    kernel: Kernel,
    artifact_id: str,
    *,
    session: str,
    tool: str = DEFAULT_TOOL,
    lease_seconds: int = DEFAULT_LEASE_SECONDS,
) -> AttachResult:
    """Verify an artifact and lease it to a session, at most until it expires. A repeat renews.

    Raises as `verify` does, or `NotPermittedError` if `tool` may not use it.
    """
    return attach_if(lambda: True, kernel, artifact_id, session, tool, lease_seconds)[0]


@explaining_os_errors("attach the artifact")
def attach_if(
    is_wanted: Callable[[], bool],
    kernel: Kernel,
    artifact_id: str,
    session: str,
    tool: str,
    lease_seconds: int,
) -> tuple[AttachResult, Artifact]:
    """`is_wanted` is asked under the store's lock, so that no detach can come between."""
    if lease_seconds < 1 or not tool or not tool.isprintable():
        raise UsageError(
            "A lease needs a tool's name, and at least one second.",
            recovery="Check --tool and --lease-seconds.",
        )
    layout = Layout(kernel.home)
    path = layout.lease(session, artifact_id)
    while True:
        now = kernel.now()
        findings = examine(kernel, artifact_id, lazy=True)  # may be slow, so not under the lock
        findings.raise_first()
        _check_tool(findings.stored.manifest, tool)
        lease = _new_lease(findings, session, tool, lease_seconds, now)
        with layout.exclusive():
            if not findings.stored.is_current():
                continue  # gc or a rebuild came between
            if not is_wanted():
                raise _not_attached(artifact_id, session)
            _refuse_newer(layout, session, artifact_id)
            event = _attach_event(lease)
            append(layout, event)  # first, so that no lease ever exists off the record
            write_record(path.parent.with_name(f"internalize_attach_{artifact_id}.json"), event)
            write_record(path, lease)
            mark_used(findings.stored.folder, now)
        kernel.notify("lease.started", event)
        return _attach_result(lease, findings.stored.manifest), findings.stored.as_artifact()


@explaining_os_errors("detach the artifact")
def detach(kernel: Kernel, artifact_id: str, *, session: str) -> DetachResult:
    """End a lease, even an expired or damaged one.

    Raises `NotAttachedError` if the session has no lease on the artifact.
    """
    layout, now = Layout(kernel.home), kernel.now()
    path = layout.lease(session, artifact_id)
    if not os.path.lexists(path):
        raise _not_attached(artifact_id, session)
    event = Event(
        op="internalize.detach",
        artifact_id=artifact_id,
        session_id=session,
        lease_id=path.stem,
        timestamp=now,
    )
    with layout.exclusive():
        if not os.path.lexists(path):
            raise _not_attached(artifact_id, session)
        _refuse_newer(layout, session, artifact_id)
        delete(path)  # first, so that a full disk cannot keep a lease alive
        append(layout, event)
        write_record(path.parent.with_name(f"internalize_detach_{artifact_id}.json"), event)
    kernel.notify("lease.ended", event)
    return DetachResult(
        artifact_id=artifact_id, session_id=session, detached_at=now, lease_id=path.stem
    )


@explaining_os_errors("use the artifact")
def use(
    kernel: Kernel, artifact_id: str, *, session: str, tool: str = DEFAULT_TOOL, scope: str = "qa"
) -> Artifact:
    """The artifact, if the session's lease, the tool, the scope and every hash hold right now.

    Raises `NotAttachedError`, `LeaseExpiredError`, `NotPermittedError`, or as `verify` does.
    """
    layout, now = Layout(kernel.home), kernel.now()
    lease = read_lease(layout, session, artifact_id)
    if now >= lease.lease_expires_at:
        raise LeaseExpiredError(
            f"The lease of {session} on {artifact_id} expired at "
            f"{timestamp(lease.lease_expires_at)}.",
            recovery=_ATTACH_AGAIN,
        )
    findings = examine(kernel, artifact_id, lazy=True)
    findings.raise_first()
    manifest = findings.stored.manifest
    if lease.adapter_hash != manifest.adapter_hash:
        raise LeaseExpiredError(
            f"{artifact_id} was rebuilt after {session} leased it.", recovery=_ATTACH_AGAIN
        )
    _check_tool(manifest, tool)
    if tool != lease.tool:
        raise NotPermittedError(
            f"The lease of {session} on {artifact_id} is for the tool {lease.tool}, not {tool}.",
            recovery=_ATTACH_AGAIN,
        )
    if scope not in (scopes := manifest.capabilities_contract.allowed_scopes):
        raise NotPermittedError(
            f"{artifact_id} may be used for {', '.join(scopes)}, but not for {scope}.",
            recovery=f"Create it with --scope {scope}.",
            code="E_SCOPE_NOT_ALLOWED",
        )
    mark_used(findings.stored.folder, now)
    return findings.stored.as_artifact()


def read_lease(layout: Layout, session: str, artifact_id: str) -> LeaseRecord:
    """A lease as it is stored, expired or not."""
    path = layout.lease(session, artifact_id)
    recovery = "Detach it, and attach it again."
    try:
        content = read_small_file(path, recovery=recovery)
    except (FileNotFoundError, NotADirectoryError):
        raise _not_attached(artifact_id, session) from None
    lease = parse_record(content, LeaseRecord, path=path, recovery=recovery)
    lifetime = int((lease.lease_expires_at - lease.mounted_at).total_seconds())
    if (lease.artifact_id, lease.session_id) != (artifact_id, session):
        raise DamagedRecordError(f"{path} is damaged: it is another lease", recovery=recovery)
    if lifetime > lease.lease_seconds + EXPIRY_TOLERANCE_SECONDS:
        raise DamagedRecordError(f"{path} is damaged: it outlasts its length", recovery=recovery)
    return lease


def _refuse_newer(layout: Layout, session: str, artifact_id: str) -> None:
    with suppress(NotAttachedError, DamagedRecordError, UnsafePathError):
        read_lease(layout, session, artifact_id)


def _not_attached(artifact_id: str, session: str) -> NotAttachedError:
    return NotAttachedError(
        f"{artifact_id} is not attached to the session {session}.", recovery=_ATTACH_AGAIN
    )


def _check_tool(manifest: Manifest, tool: str) -> None:
    if not (contract := manifest.capabilities_contract).admits(tool):
        raise NotPermittedError(
            f"The tool {tool} may not use {manifest.id}; only "
            f"{', '.join(contract.permitted_tools)} may.",
            recovery=f"Create it with --permit-tool {tool}.",
            code="E_TOOL_NOT_PERMITTED",
        )


def _new_lease(
    findings: Findings, session: str, tool: str, seconds: int, now: datetime
) -> LeaseRecord:
    manifest, now = findings.stored.manifest, now.replace(microsecond=0)
    end = min(filter(None, (expiry(now, seconds), manifest.expires_at)))
    return LeaseRecord(
        artifact_id=manifest.id,
        session_id=session,
        tool=tool,
        lease_id=f"mount_{manifest.id}",
        lease_seconds=int((end - now).total_seconds()),
        mounted_at=now,
        lease_expires_at=end,
        adapter_hash=manifest.adapter_hash,
        source_verification=findings.integrity.source_verification,
        capabilities_contract=manifest.capabilities_contract,
        risk_classification=manifest.risk_tier.attach,
    )


def _shared_with(record: type, lease: LeaseRecord) -> dict[str, Any]:
    """The format repeats a lease's fields in its event and its result."""
    return {k: v for k, v in asdict(lease, recurse=False).items() if k in fields_dict(record)}


def _attach_event(lease: LeaseRecord) -> Event:
    return Event(op="internalize.attach", timestamp=lease.mounted_at, **_shared_with(Event, lease))


def _attach_result(lease: LeaseRecord, manifest: Manifest) -> AttachResult:
    entry = ProvenanceEntry(
        op="internalize.attach",
        timestamp=lease.mounted_at,
        actor=f"session:{lease.session_id}",
        inputs_hash=lease.adapter_hash,
    )
    return AttachResult(
        attached_at=lease.mounted_at,
        expires_at=manifest.expires_at,
        provenance_entry=entry,
        **_shared_with(AttachResult, lease),
    )
