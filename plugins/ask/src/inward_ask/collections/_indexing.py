"""Brings a collection's index up to date with its files."""

import os
import time
from collections.abc import Callable, Container, Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import TypeVar, cast

import inward
from inward.documents import Document
from inward.storage import DamagedRecordError, explaining_os_errors
from inward_ask.collections._definition import Collection, CollectionError, index_path, part_path
from inward_ask.collections._editions import Editions
from inward_ask.collections._index import Contents, Index
from inward_ask.collections._index_file import exclusively, opened, renew
from inward_ask.collections._placing import parts_of
from inward_ask.collections._unread import Unread
from inward_ask.collections._walking import Found, walk, within_limits

T = TypeVar("T")

_COMMIT_SECONDS = 2  # so that an interrupted run loses little


def contents(
    kernel: inward.Kernel, collection: Collection, *, progress: inward.Progress = inward.no_progress
) -> Contents:
    """What the collection holds now, and which files were skipped.

    Raises `CollectionError` if one of its paths cannot be read.
    """
    return with_index(kernel, collection, Index.contents, progress=progress)


def with_index(
    kernel: inward.Kernel,
    collection: Collection,
    use: Callable[[Index], T],
    *,
    refresh: bool = True,
    progress: inward.Progress = inward.no_progress,
) -> T:
    """Read each changed file again and then `use` the index, with nobody else in between.

    A damaged index is made anew from the files.
    """
    path = index_path(kernel, collection)

    def attempt(*, refresh: bool, may_wait: bool) -> T | Unread:
        with opened(path) as index:
            if refresh:
                found = files_of(kernel, collection, known := index.stamps())
                due = Editions(kernel, collection).outdated(found.values(), known)
                if may_wait and (unread := Unread.among(kernel, collection, due)):
                    return unread
                gone = known.keys() - found.keys()
                for dropped in update(kernel, collection, index, due, gone, progress):
                    supersede(kernel, dropped)
            index.narrow_to(collection.only)
            return use(index)

    def locked_attempt(*, may_wait: bool) -> T | Unread:
        with explaining_os_errors(f"index {collection.name}"), exclusively(path):
            try:  # another may have dropped it
                return attempt(refresh=refresh or not path.exists(), may_wait=may_wait)
            except DamagedRecordError:
                renew(path)
            return attempt(refresh=True, may_wait=may_wait)

    if isinstance(result := locked_attempt(may_wait=True), Unread):
        result.read_into_cache(progress)
        result = locked_attempt(may_wait=False)
    return cast("T", result)


def supersede(kernel: inward.Kernel, hashes: Iterable[str]) -> None:
    """Without its source, a part's artifact is the first to go when the store is full."""
    for digest in hashes:
        (path := part_path(kernel, digest)).unlink(missing_ok=True)
        Path(f"{path}.title").unlink(missing_ok=True)


def update(
    kernel: inward.Kernel,
    collection: Collection,
    index: Index,
    changed: Iterable[Found],
    gone: set[str],
    progress: inward.Progress,
    *,
    cache: bool = True,
) -> Iterator[list[str]]:
    """Read the files that have changed. After each commit, yields the hashes that went."""
    editions, due = Editions(kernel, collection), sorted(changed, reverse=True)
    done, total = 0, sum(file.size for file in due)
    while due or gone:
        dropped, deadline = [], time.monotonic() + _COMMIT_SECONDS
        with index.writing():
            while due and time.monotonic() < deadline:
                progress(f"Indexing {collection.name}", done, total, unit="bytes")
                file = due.pop()
                done += file.size
                dropped += _read(kernel, collection, index, file, editions, progress, cache=cache)
            while gone and not due:  # last, so that the parts of a renamed file are kept
                dropped += index.set_parts(path := gone.pop(), ())
                index.forget_file(path)
        yield dropped


def files_of(
    kernel: inward.Kernel, collection: Collection, known: Container[str]
) -> dict[str, Found]:
    """By their paths. Raises `CollectionError` if one of the collection's own cannot be read."""
    walks = (files_under(kernel, collection, root, known) for root in collection.paths)
    return {file.path: file for file in within_limits(chain.from_iterable(walks))}


def files_under(
    kernel: inward.Kernel, collection: Collection, path: Path, known: Container[str]
) -> Iterator[Found]:
    """An ejected drive leaves nothing or an empty folder. That must not empty the index."""
    root = Path(os.path.realpath(path))
    try:
        if (
            str(root) in known
            and collection.paths[1:]
            and not root.exists()
            and os.listdir(root.parent)
        ):
            yield Found(str(root), skipped="It was deleted.")
            return
        files = walk(root, kernel.home)
        if first := next(files, None):
            yield first
            yield from files
            return
        reason = "It holds no files"
    except OSError as error:
        reason = str(error.strerror)
    raise CollectionError(
        f"Cannot read {root}, of the collection {collection.name}: {reason}.",
        recovery="If it is on a drive, attach that; nothing was lost. Hidden files and those that "
        "git ignores do not count.",
        code="E_SOURCE_UNAVAILABLE",
    )


def _read(
    kernel: inward.Kernel,
    collection: Collection,
    index: Index,
    file: Found,
    editions: Editions,
    progress: inward.Progress,
    *,
    cache: bool,
) -> list[str]:
    if file.skipped:
        index.note_file(file.path, file.skipped, file.skipped, ())
        return index.set_parts(file.path, ())
    reader = None
    try:
        document = Document(
            kernel, file.path, encoding=collection.encoding, cache=cache, progress=progress
        )
        reader = document.reader
        name, earlier = collection.name_of(file.path), index.earlier(file.path)
        parts = list(parts_of(document, name, collection.part_bytes, earlier))
    except inward.InwardError as error:
        lacks_reader = error.code in ("E_NO_READER", "E_SCANNED_PDF")
        reason = f"{error.message} {error.recovery}" if lacks_reader else error.message
        may_pass = isinstance(error.__cause__, OSError)
        stamp = "" if may_pass else editions.stamp(file, reader)
        # A landscape or a program is no loss that an answer need mention, but a document is.
        is_loss = (reader or lacks_reader or may_pass) and error.code != "E_NO_TEXT"
        warnings = [f"It was skipped. {reason}"] if is_loss else []
        index.note_file(file.path, stamp, reason, warnings)
        return index.set_parts(file.path, ())
    index.note_file(file.path, editions.stamp(file, reader), None, document.warnings)
    return index.set_parts(file.path, parts)
