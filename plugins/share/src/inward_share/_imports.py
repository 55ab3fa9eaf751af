"""What imports leave in the home: their documents, and notes by which their artifacts are found."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import inward
from inward import internalize
from inward.internalize import BuildRequest, Fetched
from inward.storage import is_locked, locked, make_folder, read_small_file, write_file
from inward_ask.collections import list_collections


def remember(kernel: inward.Kernel, key: str, artifact_id: str) -> None:
    write_file(_folder(kernel) / key, artifact_id.encode())


def from_imported(request: BuildRequest) -> Fetched | None:
    """A copy of an imported artifact, for the same text at any path and its model by any name."""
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


def documents_folder(kernel: inward.Kernel) -> Path:
    return kernel.home / "share" / "documents"


@contextmanager
def importing(folder: Path) -> Iterator[Path]:
    """A scratch folder. The file of the lock stays after a kill, and so tells gc of that."""
    scratch = folder.with_suffix(".scratch")
    with locked(folder.with_suffix(".lock")):
        try:
            yield make_folder(scratch)
        finally:
            shutil.rmtree(scratch, ignore_errors=True)


def sweep(context: inward.Context, _dry_run: bool) -> Iterator[Path]:
    """The documents of killed imports, and of imported collections that were removed since."""
    kernel, problems = context.kernel, list[inward.InwardError]()
    found = [
        path
        for path in sorted(documents_folder(kernel).glob("*"))
        if not is_locked(path.with_suffix(".lock"))
    ]
    if not found:
        return
    used = [path for c in list_collections(kernel, problems=problems) for path in c.paths]
    used += (Path(artifact.source_path or "") for artifact in internalize.list_artifacts(kernel))
    for path in found:  # each before its lock
        # A single document stays, since this may be its only copy.
        is_document = path.is_dir() and not (path / "files").is_dir() and not path.suffix
        is_whole = not path.with_suffix(".lock").exists() and not path.name.startswith(".")
        is_used = any(user.is_relative_to(path.resolve()) for user in used)
        if not (is_used or problems or (is_document and is_whole)):
            yield path


def _folder(kernel: inward.Kernel) -> Path:
    return kernel.home / "share" / "imported"
