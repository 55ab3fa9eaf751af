"""Finds a collection's files, and stamps each so that a change shows."""

import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import inward
from inward.storage import Stamp
from inward_ask.collections._ignoring import IGNORE_FILE, Filter, inherited_filter

MAX_FILES = 200_000
MAX_TOTAL_BYTES = 2 << 30
_LARGE_BYTES = 16 << 20
# These may hold zeros, and yet be read.
_DOCUMENTS = (
    ".txt",
    ".md",
    ".pdf",
    ".docx",
    ".pptx",
    ".xlsx",
    ".epub",
)


class Found(NamedTuple):
    """`stamp` is empty for a file that must be looked at again next time."""

    path: str
    size: int = 0
    stamp: str = ""
    skipped: str | None = None


def walk(root: Path, home: Path) -> Iterator[Found]:
    """A file, or the files of a folder that are neither hidden nor ignored by git."""
    if not stat.S_ISDIR((facts := root.stat()).st_mode):
        yield _stamped(str(root), facts)
        return
    own, pending = os.path.realpath(home), [(str(root), inherited_filter(root))]
    while pending:
        folder, outer = pending.pop()
        try:
            entries = list(_visible(folder, outer))
        except OSError as error:
            if folder == str(root):
                raise
            yield Found(folder, skipped=f"Cannot read the folder: {error.strerror}.")
            continue
        for entry, inner in entries:
            if not entry.is_dir(follow_symlinks=False):
                yield from _describe(entry, root)
            elif entry.path != own:
                pending.append((entry.path, inner))


def within_limits(found: Iterable[Found]) -> Iterator[Found]:
    """The same files, until there are too many of them."""
    total = 0
    for count, file in enumerate(found, start=1):
        if (total := total + file.size) > MAX_TOTAL_BYTES or count > MAX_FILES:
            raise inward.InwardError(
                f"With {file.path}, the collection has more than {MAX_TOTAL_BYTES:,} bytes or "
                f"{MAX_FILES:,} files.",
                recovery=f"Name fewer folders, or list what is not needed in a {IGNORE_FILE}.",
                code="E_TOO_LARGE",
            )
        yield file


def _visible(folder: str, outer: Filter) -> Iterator[tuple[os.DirEntry[str], Filter]]:
    """Each entry, with the filter for what is in it."""
    with os.scandir(folder) as scan:
        entries = list(scan)
    own = outer.entering(folder, {entry.name for entry in entries})
    for entry in entries:
        if entry.name.startswith((".", "~$")):  # the second is Word's lock file
            continue
        if not own.ignores(entry.path, is_folder=entry.is_dir(follow_symlinks=False)):
            yield entry, own
        elif entry.path in own.tracked:
            yield entry, own._replace(is_ignored=True)


def _describe(entry: os.DirEntry[str], root: Path) -> Iterator[Found]:
    if entry.is_symlink():  # what a link inside leads to is found under its own name
        if not Path(os.path.realpath(entry)).is_relative_to(root):
            yield Found(entry.path, skipped="It is a link that leaves the folder.")
        elif not os.path.exists(entry):
            yield Found(entry.path, skipped="It is a broken link.")
        return
    try:
        yield _stamped(entry.path, entry.stat())
    except FileNotFoundError:
        return
    except OSError as error:
        yield Found(entry.path, skipped=f"Cannot read it: {error.strerror}.")


def _stamped(path: str, facts: os.stat_result) -> Found:
    stamp = Stamp.of(facts)
    spelled = f"{stamp.size} {stamp.modified_ns} {stamp.changed_ns}" if stamp.is_settled else ""
    return Found(path, 0 if _is_bulk(path, stamp.size) else stamp.size, spelled)


def _is_bulk(path: str, size: int) -> bool:
    """A film, an archive or a model will be skipped, so it does not count toward the limit."""
    if size < _LARGE_BYTES or path.lower().endswith(_DOCUMENTS):
        return False
    with suppress(OSError), open(path, "rb") as file:
        return b"\0" in file.read(4096)
    return False
