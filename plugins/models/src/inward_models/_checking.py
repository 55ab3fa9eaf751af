"""The three checks of a model's files, and the state that follows from them."""

import os
import stat
from contextlib import suppress
from datetime import datetime
from functools import cache
from pathlib import Path
from typing import Literal, TypeAlias

from attrs import define, evolve, field, frozen

import inward
from inward.capabilities import is_mounted
from inward.storage import OMIT, Stamp
from inward_models._folders import escapes, names_in, role_of
from inward_models._hashing import hash_files
from inward_models._manifest import ModelFile
from inward_models._registry import Drive, Entry, Unreadable, all_entries, find, update
from inward_models._trust import Trust, is_authentic, read_trust

Mode: TypeAlias = Literal["stat", "lazy", "full"]
State: TypeAlias = Literal["ready", "degraded", "refused", "untrusted", "revoked", "unchecked"]


@frozen(kw_only=True)
class ModelReport:
    """A model, and what a check found. `reason` says why it is not `ready`.

    `bad_files` gives the problem of each file that is wrong or missing. `detached` means that the
    root is gone. An entry that cannot be read is `unchecked`, and has no `id`.
    """

    id: str | None = None
    name: str
    state: State
    reason: str | None = None
    bad_files: dict[str, str] = field(factory=dict)
    detached: bool = False
    format: str | None = None
    size_bytes: int | None = None
    root: Path | None = None
    tier: Literal["internal", "external"] | None = None
    hidden: bool = False
    redistributable: bool = False
    signer: str | None = None
    adopted_at: datetime | None = None
    files: tuple[ModelFile, ...] = ()
    recovery: str = field(default="", metadata=OMIT)
    drive_is_gone: bool = field(default=False, metadata=OMIT)


@define
class _Findings:
    wrong: dict[str, str] = field(factory=dict)
    missing: list[str] = field(factory=list)
    stamps: dict[str, Stamp] = field(factory=dict)


def verify(
    kernel: inward.Kernel,
    name: str,
    *,
    mode: Mode = "full",
    progress: inward.Progress = inward.no_progress,
) -> ModelReport:
    """Check a model. `stat` reads no content, `lazy` hashes what changed, and `full` hashes all.

    A fault is in the report. Raises `ModelError` if no model has that name.
    """
    return Checker(kernel).check(find(kernel, name), mode, progress)


def list_models(kernel: inward.Kernel) -> list[ModelReport]:
    """Every model, by name, as `stat` finds it. Nothing is written."""
    checker = Checker(kernel)
    reports = [
        _unchecked(ModelReport(name=entry.name, state="unchecked"), entry.error)
        if isinstance(entry, Unreadable)
        else checker.check(entry, "stat")
        for entry in all_entries(kernel)
    ]
    return sorted(reports, key=lambda report: report.name)


class Checker:
    """Checks models against the trust and the mounts of one moment."""

    def __init__(self, kernel: inward.Kernel) -> None:
        self._kernel = kernel
        self._trust = cache(lambda: read_trust(kernel))
        self._is_gone = cache(_is_gone)

    def check(
        self, entry: Entry, mode: Mode, progress: inward.Progress = inward.no_progress
    ) -> ModelReport:
        """The report on one entry. A check that hashes also stores what it found."""
        report = _describe(entry)
        try:
            trust = self._trust()
            drive_is_gone = entry.drive is not None and self._is_gone(entry.drive)
            detached = drive_is_gone or not entry.root.is_dir()
            found = _Findings() if detached else _look(entry)
            if mode != "stat" and not detached:
                entry = self._hash(entry, found, mode, progress)
        except (inward.InwardError, OSError) as error:
            return _unchecked(report, error)
        wrong = entry.refusals | found.wrong
        bad_files = dict.fromkeys(found.missing, "is missing") | wrong
        report = evolve(report, bad_files=bad_files, detached=detached, drive_is_gone=drive_is_gone)
        state, reason, recovery = _verdict(entry, report, trust, is_refused=bool(wrong))
        return evolve(report, state=state, reason=reason, recovery=recovery)

    def _hash(self, entry: Entry, found: _Findings, mode: Mode, progress: inward.Progress) -> Entry:
        due = [
            file
            for file in entry.signed.manifest.files
            if file.path in found.stamps
            and (mode == "full" or found.stamps[file.path] != entry.verified.get(file.path))
            and (mode == "full" or file.path not in entry.refusals)
        ]
        digests = hash_files(
            (entry.path_of(f.path) for f in due), f"Hashing {entry.name}", progress
        )
        passed, failed = {}, {}
        for file in due:
            digest = digests[entry.path_of(file.path)]
            if not digest.steady:
                found.wrong[file.path] = "changed while it was hashed"
            elif digest.blake3 == file.blake3:
                passed[file.path] = digest.stamp
            else:
                failed[file.path] = f"has the hash {digest.blake3}, not {file.blake3}"
        is_cleared = mode == "full" and not (failed or found.wrong or found.missing)

        def record(current: Entry) -> Entry:
            refusals = {} if is_cleared else current.refusals | failed
            return evolve(current, verified=current.verified | passed, refusals=refusals)

        if (checked := record(entry)) != entry:
            with suppress(OSError):  # in a read-only home the next check finds the same again
                update(self._kernel, entry, record)
        return checked


def _look(entry: Entry) -> _Findings:
    """Existence, containment and size."""
    found, manifest = _Findings(), entry.signed.manifest
    for file in manifest.files:
        if escapes(entry.root, stored_as := entry.stored_as(file.path)):
            found.wrong[file.path] = "is a link that leads out of the model's folder"
        elif not os.path.exists(path := os.path.join(entry.root, stored_as)):
            with suppress(FileNotFoundError, NotADirectoryError):
                os.lstat(path)  # raises if it merely cannot be reached
            found.missing.append(file.path)
        elif not stat.S_ISREG((facts := os.stat(path)).st_mode):
            found.wrong[file.path] = "is not a regular file"
        elif facts.st_size != file.size:
            found.wrong[file.path] = f"has {facts.st_size:,} bytes, not {file.size:,}"
        else:
            found.stamps[file.path] = Stamp.of(facts)
    if manifest.format != "gguf":  # a loader takes whatever the folder has
        for name in set(names_in(entry.root)) - {file.path for file in manifest.files}:
            is_loaded = role_of(name) or name == "model.safetensors"
            if is_loaded and os.path.isfile(entry.root / name):
                found.wrong[name] = "would change the model, and is not in its manifest"
    return found


def _is_gone(drive: Drive) -> bool:
    if drive.was_mounted:
        return not is_mounted(drive.mount_point)
    return not (drive.mount_point.is_dir() and any(drive.mount_point.iterdir()))


def _verdict(
    entry: Entry, report: ModelReport, trust: Trust, *, is_refused: bool
) -> tuple[State, str | None, str]:
    problems = "; ".join(
        f"{entry.stored_as(p)} {problem}" for p, problem in report.bad_files.items()
    )
    if is_refused:
        return (
            "refused",
            problems,
            "Restore the files and run `inward models verify`. If the change is meant, run "
            "`inward models adopt` on them again.",
        )
    if part := trust.revoked_part(entry.signed, str(report.id)):
        return "revoked", f"{part} is revoked", "Use another model. See `inward models trust`."
    if not is_authentic(entry.signed):
        return "untrusted", "its manifest does not match its signature", "Adopt it again."
    if (signer := entry.signed.signer) not in trust.pinned:
        recovery = f"If you trust that node: `inward models trust {signer}`."
        return "untrusted", "its signer's key is not pinned", recovery
    if report.drive_is_gone:
        return "degraded", "its drive is detached", "Attach the drive again."
    if report.detached:
        return "degraded", "its folder is gone", "Restore it, or adopt the model where it is now."
    if problems:
        return "degraded", problems, "Copy or download the missing files."
    return "ready", None, ""


def _describe(entry: Entry) -> ModelReport:
    manifest = entry.signed.manifest
    return ModelReport(
        id=manifest.id,
        name=entry.name,
        state="unchecked",
        format=manifest.format,
        size_bytes=sum(file.size for file in manifest.files),
        root=entry.root,
        tier="external" if entry.drive else "internal",
        hidden=entry.hidden,
        redistributable=entry.signed.redistributable,
        signer=entry.signed.signer,
        adopted_at=entry.adopted_at,
        files=manifest.files,
    )


def _unchecked(report: ModelReport, error: inward.InwardError | OSError) -> ModelReport:
    if isinstance(error, OSError):
        return evolve(report, reason=str(error), recovery="Check the disk and the permissions.")
    return evolve(report, reason=error.message, recovery=error.recovery)
