"""Lets an imported artifact serve the same text at any path, and its model under any name."""

import shutil
from pathlib import Path

import inward
from inward import internalize
from inward.internalize import BuildRequest, Fetched
from inward.storage import make_folder, read_small_file, write_file


def remember(kernel: inward.Kernel, key: str, artifact_id: str) -> None:
    write_file(_folder(kernel) / key, artifact_id.encode())


def from_imported(request: BuildRequest) -> Fetched | None:
    """A copy of it, unless gc has taken it or it no longer verifies."""
    kernel = request.context.kernel
    if not _folder(kernel).is_dir():
        return None
    try:
        noted = read_small_file(_folder(kernel) / request.content_key, recovery="")
        artifact = internalize.verify(kernel, noted.decode(errors="replace"))
        origin = artifact.manifest.origin
        if not origin or internalize.content_key(kernel, artifact) != request.content_key:
            return None
    except (FileNotFoundError, inward.InwardError):
        return None
    shutil.copyfile(artifact.adapter, request.adapter)
    for file in artifact.extras:
        copy = request.extras / file.relative_to(artifact.adapter.parent)
        make_folder(copy.parent)
        shutil.copyfile(file, copy)
    return Fetched(
        origin[1], report=artifact.manifest.chunking_params, source_hash=artifact.needs_source_hash
    )


def _folder(kernel: inward.Kernel) -> Path:
    return kernel.home / "share" / "imported"
