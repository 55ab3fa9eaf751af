"""Makes an artifact's folder of what a build or a supplier has left."""

import os
import shutil
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any

from attrs import evolve

from inward._errors import InwardError
from inward.internalize._build import BuildRequest
from inward.internalize._expiry import expiry
from inward.internalize._layout import ADAPTER, MANIFEST, SEAL, Layout
from inward.internalize._records import DEFAULT_TOOL, Manifest, ProvenanceEntry, Seal
from inward.internalize._verify import read
from inward.storage import blake3_file, make_folder, sha256_file, write_record


def seal(
    folder: Path,
    request: BuildRequest,
    draft: Manifest,
    params: dict[str, Any],
    moment: datetime,
    *,
    of_text_alone: bool,
) -> Manifest:
    """Fill the folder. `params` are those that went into the id."""
    request.adapter.rename(folder / ADAPTER)
    extras = {}
    for name, file in _files_in(request.extras):
        make_folder((folder / name).parent)
        shutil.copyfile(file, folder / name)  # not moved, since it may be another file's hard link
        (folder / name).chmod(0o600)
        extras[name] = blake3_file(folder / name)
    now = moment.replace(microsecond=0)
    entry = ProvenanceEntry(
        op="internalize.create", timestamp=now, actor=DEFAULT_TOOL, inputs_hash=draft.source_hash
    )
    manifest = evolve(
        draft,
        created_at=now,
        expires_at=expiry(now, draft.ttl_seconds) if draft.ttl_seconds else None,
        provenance=(entry, *draft.provenance),
        adapter_hash=sha256_file(folder / ADAPTER),
    )
    write_record(folder / MANIFEST, manifest)
    record = Seal(
        manifest_blake3=blake3_file(folder / MANIFEST),
        adapter_blake3=blake3_file(folder / ADAPTER),
        params=params,
        model_id=request.model.id,
        extras=extras,
        of_text_alone=of_text_alone,
    )
    write_record(folder / SEAL, record)
    return manifest


def keep_foreign_files(layout: Layout, artifact_id: str, folder: Path) -> None:
    """A rebuild replaces only what inward wrote. decapod, or a person, may have put more there."""
    if not (former := layout.artifact(artifact_id)).is_dir():
        return
    ours = set[str]()
    with suppress(InwardError):
        stored = read(layout, artifact_id)
        ours = {stored.manifest.adapter_path, *(stored.seal.extras if stored.seal else ())}
    for name, file in _files_in(former):
        if name not in ours and not os.path.lexists(folder / name):
            make_folder((folder / name).parent)
            shutil.copy2(file, folder / name)


def _files_in(folder: Path) -> Iterator[tuple[str, Path]]:
    """The regular files, without those that have the name of one of the artifact's own."""
    for inner, _, names in () if folder.is_symlink() else os.walk(folder):
        for file in (Path(inner, name) for name in sorted(names)):
            name = file.relative_to(folder).as_posix()
            is_own = name.partition("/")[0].lower() in (ADAPTER, MANIFEST, SEAL)
            if not is_own and name.isprintable() and file.is_file() and not file.is_symlink():
                yield name, file
