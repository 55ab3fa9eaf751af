"""For gc: every copy of a text whose file is gone from every collection."""

import os
import time
from collections.abc import Iterator
from contextlib import nullcontext, suppress
from pathlib import Path

import inward
from inward.internalize import list_artifacts
from inward.storage import DamagedRecordError, is_locked
from inward_ask.collections._catalog import changing, list_collections
from inward_ask.collections._definition import (
    Collection,
    CollectionError,
    definition_path,
    index_path,
    indexes_folder,
    parts_folder,
)
from inward_ask.collections._index import Index
from inward_ask.collections._index_file import exclusively, intact_parts, opened, renew
from inward_ask.collections._indexing import files_of
from inward_ask.collections._parts import TOO_LONG
from inward_ask.collections._splitting import hash_of

_DRAFT_SECONDS = 60  # a file that is younger may still be being written


def sweep(context: inward.Context, dry_run: bool) -> Iterator[Path]:
    kernel, problems = context.kernel, list[inward.InwardError]()
    if not (folder := parts_folder(kernel)).parent.exists():
        return
    # Listed first, so that the part of a file that comes in meanwhile is not among them.
    sources = (Path(artifact.source_path or "") for artifact in list_artifacts(kernel))
    parts = {*folder.glob("*"), *(s for s in sources if s.parent == folder.resolve())}
    kept = []
    with nullcontext() if dry_run else changing(kernel):
        for collection in list_collections(kernel, problems=problems):
            if collection.automatic and all(map(_is_gone, collection.paths)):
                yield definition_path(kernel, collection.name)
            else:
                kept.append(collection)
    live = {digest for each in kept for digest in _live_parts(kernel, each, dry_run=dry_run)}
    if problems:  # what belongs to a definition that cannot be read is unknown
        return
    yield from _unlisted_indexes(kernel, kept, dry_run=dry_run)
    live = _with_pieces(folder, live)
    for path in sorted(parts):
        if path.name.partition(".")[0] not in live and not _is_being_written(path):
            yield path


def holds(context: inward.Context) -> Iterator[Path]:
    for collection in list_collections(context.kernel):
        with suppress(inward.InwardError):
            yield from map(Path, files_of(context.kernel, collection, ()))


def _is_gone(path: Path) -> bool:
    return not path.exists() or (path.is_dir() and not os.listdir(path))


def _live_parts(kernel: inward.Kernel, collection: Collection, *, dry_run: bool) -> set[str]:
    """The hashes of its parts, once the files that are gone are out of its index."""
    if not (path := index_path(kernel, collection)).exists():
        return set()
    with exclusively(path):
        try:
            with opened(path) as index:
                return _pruned(kernel, collection, index, dry_run=dry_run)
        except DamagedRecordError:
            if dry_run:
                return {hash_of(p.text) for parts in intact_parts(path).values() for p in parts}
            renew(path)
        with opened(path) as index:
            return _pruned(kernel, collection, index, dry_run=dry_run)


def _pruned(
    kernel: inward.Kernel, collection: Collection, index: Index, *, dry_run: bool
) -> set[str]:
    known, gone = index.stamps(), set()
    with suppress(CollectionError):  # an ejected drive loses nothing
        found = files_of(kernel, collection, known)
        gone = known.keys() - {path for path, file in found.items() if not file.skipped}
    if not dry_run:
        with index.writing():
            for path in gone:
                index.set_parts(path, ())
                index.forget_file(path)
        index.compact()
    return index.hashes_beside(gone)


def _unlisted_indexes(
    kernel: inward.Kernel, kept: list[Collection], *, dry_run: bool
) -> Iterator[Path]:
    """Those of removed collections, of a killed `add`, and of one request's encoding."""
    listed = {index_path(kernel, collection).stem for collection in kept}
    for path in sorted(indexes_folder(kernel).glob("[!.]*")):
        if path.stem not in listed and path.suffix != ".lock":
            lock = path.with_suffix(".lock")
            taking = nullcontext(not is_locked(lock)) if dry_run else exclusively(path, wait=False)
            with taking as is_idle:
                if is_idle:
                    yield path


def _with_pieces(folder: Path, parts: set[str]) -> set[str]:
    """A part that overfills some model's window is asked in pieces, which live as long."""
    notes = {path: path.name.partition(".")[0] for path in folder.glob(f"*{TOO_LONG}")}
    while due := [path for path, digest in notes.items() if digest in parts]:
        for path in due:
            del notes[path]
            parts |= set(path.read_text(errors="replace").split())
    return parts


def _is_being_written(path: Path) -> bool:
    with suppress(FileNotFoundError):
        is_passing = path.suffix in (".draft", ".lock")
        return is_passing and time.time() - path.stat().st_mtime < _DRAFT_SECONDS
    return False
