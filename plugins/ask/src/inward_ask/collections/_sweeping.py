"""For gc: every copy of a text whose file is gone from every collection."""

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
from inward_ask.collections._editions import Editions
from inward_ask.collections._index import Index
from inward_ask.collections._index_file import exclusively, opened, rehearsal, renew
from inward_ask.collections._indexing import files_of, files_under, update
from inward_ask.collections._parts import TOO_LONG
from inward_ask.collections._walking import Found, walk, within_limits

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
            if collection.automatic and all(_is_gone(kernel, p) for p in collection.paths):
                yield definition_path(kernel, collection.name)
            else:
                kept.append(collection)
    live: set[str] = set()
    for collection in kept:
        try:
            live |= _live_parts(kernel, collection, dry_run=dry_run)
        except CollectionError as error:
            problems.append(error)
    if problems:  # what belongs to a collection that cannot be read is unknown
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


def _is_gone(kernel: inward.Kernel, path: Path) -> bool:
    try:
        return not path.exists() or not next(walk(path.resolve(), kernel.home), None)
    except OSError:
        return False


def _live_parts(kernel: inward.Kernel, collection: Collection, *, dry_run: bool) -> set[str]:
    """The hashes of its parts, once its index is up to date. Raises if they cannot be known."""
    with exclusively(path := index_path(kernel, collection)):
        if dry_run:
            with rehearsal(path) as index:
                return _updated(kernel, collection, index, cache=False)
        with suppress(DamagedRecordError), opened(path) as index:
            return _updated(kernel, collection, index)
        renew(path)
        with opened(path) as index:
            return _updated(kernel, collection, index)


def _updated(
    kernel: inward.Kernel, collection: Collection, index: Index, *, cache: bool = True
) -> set[str]:
    known, found = index.stamps(), dict[str, Found]()
    gone = set(known)
    for root in collection.paths:
        try:
            files = within_limits(files_under(kernel, collection, root, known))
            found |= {file.path: file for file in files}
        except CollectionError:  # an ejected drive loses nothing
            if not (there := {p for p in known if Path(p).is_relative_to(root.resolve())}):
                raise
            gone -= there
    gone -= found.keys()
    due = Editions(kernel, collection).outdated(found.values(), known)
    for _ in update(kernel, collection, index, due, gone, inward.no_progress, cache=cache):
        pass
    index.compact()
    return set(index.inventory())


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
