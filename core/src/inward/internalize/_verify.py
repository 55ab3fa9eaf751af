"""Reads an artifact, and checks everything that it claims."""

import json
import os
from collections.abc import Iterator, Mapping
from datetime import datetime
from pathlib import Path
from typing import Any

from attrs import evolve, frozen
from blake3 import blake3

from inward._declarations import Supplier
from inward._errors import InwardError
from inward._kernel import Kernel
from inward._support.text import timestamp
from inward.documents._document import URL
from inward.internalize import _errors as errors
from inward.internalize._errors import CREATE_AGAIN
from inward.internalize._hashing import Hasher, blake3_adapter
from inward.internalize._identity import TEXT_PARAM, artifact_id_of, own_params, recipe_params
from inward.internalize._layout import MANIFEST, SEAL, Layout
from inward.internalize._profiles import blaming
from inward.internalize._records import (
    SCHEMA_VERSION,
    ArtifactStatus,
    InspectResult,
    Integrity,
    Manifest,
    Seal,
    SourceVerification,
)
from inward.internalize._runtime import Artifact
from inward.internalize._stranding import Stranding
from inward.storage import (
    DamagedRecordError,
    NewerFormatError,
    Stamp,
    UnsafePathError,
    blake3_file,
    explaining_os_errors,
    from_data,
    parse_record,
    read_record,
    read_small_file,
    sha256_file,
)

EXPIRY_TOLERANCE_SECONDS = 5
_REBUILD = f"{CREATE_AGAIN} Or remove it with `inward internalize remove --id ID`."


@frozen
class Stored:
    """An artifact's records, as they were read. `unusable` is set if they cannot be relied on."""

    id: str
    folder: Path
    manifest: Manifest
    stamp: tuple[int, Stamp]
    seal: Seal | None = None
    unusable: InwardError | None = None

    @property
    def adapter(self) -> Path | None:
        """The adapter, if it is a regular file directly inside the folder."""
        name = self.manifest.adapter_path
        path = self.folder / name
        is_inside = name.isprintable() and path.name == name
        return path if is_inside and os.path.isfile(path) and not path.is_symlink() else None

    def is_current(self) -> bool:
        """Whether the manifest on disk is still the file that was read."""
        try:
            return _stamp(self.folder) == self.stamp
        except FileNotFoundError:
            return False

    def as_artifact(self) -> Artifact:
        """The artifact, for a caller who has verified it."""
        params = self.seal.params if self.seal else self.manifest.chunking_params
        if not self.seal and not _made_the_id(self.manifest, params):  # they are a build's report
            params = recipe_params(self.manifest)
        adapter = self.folder / self.manifest.adapter_path
        extras = tuple(self.folder / name for name in (self.seal.extras if self.seal else ()))
        is_of_text = self.seal and (self.seal.of_text_alone or TEXT_PARAM in self.seal.params)
        needed = None if is_of_text else self.manifest.source_hash
        return Artifact(
            self.id,
            self.manifest,
            adapter,
            own_params(params),
            extras=extras,
            needs_source_hash=needed,
        )


@frozen
class Findings:
    """What the checks found. `problems` stand in the order in which `attach` refuses."""

    stored: Stored
    integrity: Integrity
    problems: tuple[InwardError, ...]

    def raise_first(self) -> None:
        """Refuse the artifact if anything is wrong with it."""
        if self.problems:
            raise self.problems[0]


@explaining_os_errors("inspect the artifact")
def inspect(kernel: Kernel, artifact_id: str) -> InspectResult:
    """Check an artifact against its source, adapter and seal. It writes nothing.

    A failed check is in the result. Raises `UnknownArtifactError` if there is no such artifact.
    """
    findings = examine(kernel, artifact_id)
    status: ArtifactStatus = "valid" if findings.integrity.source_hash_valid else "best-effort"
    problems = tuple(problem.message for problem in findings.problems)
    if problems:
        status = "expired" if findings.integrity.expired else "integrity-failed"
    elif why := Stranding(kernel).reason(findings.stored.manifest, findings.stored.seal):
        status, problems = "stranded", (why,)
    return InspectResult(
        artifact_id=artifact_id,
        manifest=findings.stored.manifest,
        integrity=findings.integrity,
        status=status,
        problems=problems,
    )


@explaining_os_errors("verify the artifact")
def verify(kernel: Kernel, artifact_id: str) -> Artifact:
    """The artifact, or the refusal that `attach` would give. Answering from it takes a lease.

    Raises `UnknownArtifactError`, `ArtifactExpiredError`, `SourceChangedError`,
    `AdapterDamagedError` or `InconsistentManifestError`; or what a supplier raises that no longer
    trusts its maker.
    """
    findings = examine(kernel, artifact_id)
    findings.raise_first()
    return findings.stored.as_artifact()


def read(layout: Layout, artifact_id: str) -> Stored:
    """Read the manifest and the seal, but neither the adapter nor the source."""
    while True:
        folder = layout.find(artifact_id)
        try:
            stored = _read_folder(folder)
        except FileNotFoundError:
            continue  # a rebuild moved it under us
        if stored.is_current():
            return stored


def examine(
    kernel: Kernel,
    artifact_id: str,
    *,
    source_hash: str | None = None,
    lazy: bool = False,
) -> Findings:
    """Make every check. A caller who has just hashed the source passes `source_hash`.

    With `lazy`, a file that this process has hashed lately is not read again while it is untouched.
    """
    layout = Layout(kernel.home)
    while True:
        stored = read(layout, artifact_id)
        findings = _check(stored, kernel.now(), source_hash, Hasher(lazy=lazy))
        if stored.is_current():  # otherwise we may have seen half of each side of a rebuild
            return evolve(findings, problems=(*findings.problems, *_distrust(kernel, stored)))


def _distrust(kernel: Kernel, stored: Stored) -> Iterator[InwardError]:
    """A maker may have been revoked since the adapter was fetched."""
    if not (origin := stored.manifest.origin):
        return
    for supplier in kernel.declared(Supplier):
        if supplier.name == origin[0] and supplier.check:
            try:
                with blaming(f"supplier {supplier.name}"):
                    supplier.check(origin[1], kernel.context())
            except InwardError as error:
                yield error


def _stamp(folder: Path) -> tuple[int, Stamp]:
    found = (folder / MANIFEST).lstat()
    return found.st_ino, Stamp.of(found)


def _read_folder(folder: Path) -> Stored:
    stamp, path = _stamp(folder), folder / MANIFEST
    content = read_small_file(path, recovery=_REBUILD)
    try:
        manifest = parse_record(content, Manifest, path=path, recovery=_REBUILD)
    except NewerFormatError as newer:
        try:  # so that `inspect` can show it, if it has the shape that we know
            manifest = from_data(json.loads(content), Manifest)
        except ValueError:
            raise newer from None
        return Stored(folder.name, folder, manifest, stamp, unusable=newer)

    stored, path = Stored(folder.name, folder, manifest, stamp), folder / SEAL
    if not os.path.lexists(path):
        return stored
    try:
        seal = read_record(path, Seal, recovery=_REBUILD)
    except (DamagedRecordError, NewerFormatError, UnsafePathError) as error:
        return evolve(stored, unusable=error)
    if seal.manifest_blake3 != blake3(content).hexdigest():
        return evolve(stored, unusable=_inconsistent(stored, "it was edited after it was sealed"))
    return evolve(stored, seal=seal)


def _check(stored: Stored, now: datetime, source_hash: str | None, hasher: Hasher) -> Findings:
    manifest = stored.manifest
    verification, source_hash = _check_source(manifest, source_hash, hasher)
    adapter_hash, seal_holds = _hash_adapter(stored, hasher)
    contradictions = [stored.unusable] if stored.unusable else []
    contradictions += (_inconsistent(stored, why) for why in _contradictions(stored, seal_holds))
    contradictions += (_inconsistent(stored, why) for why in _changed_extras(stored, hasher))
    integrity = Integrity(
        source_hash_valid=verification == "verified",
        source_verification=verification,
        adapter_hash_valid=adapter_hash == manifest.adapter_hash,
        manifest_consistent=not contradictions,
        expired=manifest.is_expired(now),
        replayable_claim_valid=_replay_claim_holds(manifest),
    )
    problems = [*_mismatches(stored, integrity, source_hash, adapter_hash), *contradictions]
    if not integrity.replayable_claim_valid:
        problems.append(_inconsistent(stored, "its replay claim does not fit its profile"))
    problems.sort(key=lambda problem: not isinstance(problem, NewerFormatError))
    return Findings(stored, integrity, tuple(problems))


def _mismatches(
    stored: Stored, integrity: Integrity, source_hash: str | None, adapter_hash: str | None
) -> Iterator[InwardError]:
    manifest = stored.manifest
    if manifest.expires_at and integrity.expired:
        yield errors.ArtifactExpiredError(
            f"The artifact {stored.id} expired at {timestamp(manifest.expires_at)}.",
            recovery=CREATE_AGAIN,
        )
    if integrity.source_verification == "mismatch":
        yield errors.SourceChangedError(
            f"The source {manifest.source_path} has changed since {stored.id} was made",
            expected=manifest.source_hash,
            actual=source_hash,
            recovery="Restore the source; or create an artifact from it as it is now, and drop "
            f"this one with `inward internalize remove --id {stored.id}`.",
        )
    if not integrity.adapter_hash_valid:
        state = "damaged" if adapter_hash else "not a regular file inside its folder"
        yield errors.AdapterDamagedError(
            f"The adapter of {stored.id} is {state}",
            expected=manifest.adapter_hash,
            actual=adapter_hash,
            recovery=CREATE_AGAIN,
        )


def _check_source(
    manifest: Manifest, known: str | None, hasher: Hasher
) -> tuple[SourceVerification, str | None]:
    path = manifest.source_path
    if path == "-":
        return "best-effort-stdin-source", None
    if URL.match(path):
        return "best-effort-nonlocal-source", None
    actual = known or hasher.source(path)
    if actual is None:
        return "best-effort-source-unavailable", None
    return "verified" if actual == manifest.source_hash else "mismatch", actual


def _hash_adapter(stored: Stored, hasher: Hasher) -> tuple[str | None, bool]:
    """The adapter's SHA-256, which a seal that holds vouches for; and whether the seal holds."""
    if (adapter := stored.adapter) is None:
        return None, True
    try:
        if stored.seal and hasher.digest(blake3_adapter, adapter) == stored.seal.adapter_blake3:
            return stored.manifest.adapter_hash, True
        actual = hasher.digest(sha256_file, adapter)
    except FileNotFoundError:
        return None, True
    return actual, not stored.seal or actual != stored.manifest.adapter_hash


def _changed_extras(stored: Stored, hasher: Hasher) -> Iterator[str]:
    for name, digest in stored.seal.extras.items() if stored.seal else ():
        path = Path(os.path.realpath(stored.folder / name))
        is_inside = path.is_relative_to(os.path.realpath(stored.folder)) and path.is_file()
        if not is_inside or hasher.digest(blake3_file, path) != digest:
            yield f"its file {name} is missing, or has changed"


def _contradictions(stored: Stored, seal_holds: bool) -> Iterator[str]:
    manifest = stored.manifest
    if manifest.id != stored.id:
        yield f"it gives the id {manifest.id}, which is not its folder's name"
    if manifest.schema_version != SCHEMA_VERSION and not stored.unusable:
        yield f"its version {manifest.schema_version} is unknown"
    lifetime = (manifest.expires_at or manifest.created_at) - manifest.created_at
    if (
        bool(manifest.ttl_seconds) != bool(manifest.expires_at)
        or abs(int(lifetime.total_seconds()) - manifest.ttl_seconds) > EXPIRY_TOLERANCE_SECONDS
    ):
        yield "its expiry does not agree with its TTL"
    if stored.adapter is None:
        yield f"its adapter_path {manifest.adapter_path!r} is no regular file inside its folder"
    if not seal_holds or (stored.seal and not _made_the_id(manifest, stored.seal.params)):
        yield "its seal was edited"


def _made_the_id(manifest: Manifest, params: Mapping[str, Any]) -> bool:
    try:
        return artifact_id_of(manifest, params) == manifest.id
    except ValueError:  # an edit can leave text or numbers that have no canonical form
        return False


def _replay_claim_holds(manifest: Manifest) -> bool:
    is_pinned = bool(manifest.binary_hash.strip())
    if manifest.determinism_class == "deterministic":
        return is_pinned or manifest.replay_recipe.mode == "non_replayable"
    is_described = is_pinned and bool(manifest.runtime_fingerprint.strip())
    return is_described and manifest.replay_recipe.mode == "non_replayable"


def _inconsistent(stored: Stored, why: str) -> InwardError:
    return errors.InconsistentManifestError(
        f"The manifest of {stored.id} is inconsistent: {why}.", recovery=CREATE_AGAIN
    )
