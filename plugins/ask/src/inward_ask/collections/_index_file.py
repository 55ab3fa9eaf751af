"""An index on disk: its lock, and the seal that shows any change that inward did not make."""

import os
import sqlite3
from collections import defaultdict
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from pathlib import Path

from inward.storage import (
    DamagedRecordError,
    NewerFormatError,
    blake3_file,
    cached_hash,
    locked,
    open_database,
    read_small_file,
    refuse_link,
    write_file,
)
from inward_ask._passages import Source
from inward_ask.collections._index import SCHEMA, VERSION, Index, Part
from inward_ask.collections._splitting import hash_of

_RECOVERY = "Check the disk. The index is made anew from the files when it is next used."
_OPEN = b"open, version "  # stands in the seal's place while the index is written


def exclusively(path: Path, *, wait: bool = True) -> AbstractContextManager[bool]:
    """The lock that everything else here needs."""
    return locked(path.with_suffix(".lock"), wait=wait)


@contextmanager
def opened(path: Path) -> Iterator[Index]:
    """The index, which is made if there is none. Raises `DamagedRecordError`.

    It is sealed again after a write, also after Ctrl-C. Only a kill leaves it without its seal.
    """
    is_written = not path.exists()
    if not is_written:
        verify(path)

    def unseal() -> None:
        nonlocal is_written
        if not is_written:
            write_file(_seal_of(path), _OPEN + str(VERSION).encode())
        is_written = True

    try:
        with open_database(path, schema=SCHEMA, version=VERSION, recovery=_RECOVERY) as database:
            if database.execute("PRAGMA user_version").fetchone() != (VERSION,):
                raise DamagedRecordError(f"{path} is of an older release.", recovery=_RECOVERY)
            yield Index(database, before_writing=unseal)
    except DamagedRecordError:
        is_written = False
        raise
    finally:
        if is_written and path.exists() and not _journal_of(path).exists():
            seal(path)


def seal(path: Path) -> None:
    """Vouch for an index as it is now."""
    write_file(_seal_of(path), blake3_file(path).encode())


def verify(path: Path) -> None:
    """Raise `DamagedRecordError` unless the index is as inward left it. It is not opened."""
    try:
        sealed = read_small_file(_seal_of(path), recovery=_RECOVERY) if path.exists() else _OPEN
    except FileNotFoundError:
        sealed = _OPEN
    if sealed.startswith(_OPEN):
        if (version := sealed.removeprefix(_OPEN)).isdigit() and int(version) > VERSION:
            raise NewerFormatError(path, int(version), VERSION)
        raise DamagedRecordError(f"{path} was left without its seal.", recovery=_RECOVERY)
    if sealed != cached_hash(blake3_file, refuse_link(path)).encode():
        raise DamagedRecordError(f"{path} does not match its seal.", recovery=_RECOVERY)


def renew(path: Path) -> None:
    """Replace an index that cannot be trusted. Every file is then read again.

    The parts that still have their hashes stay where they were cut, and so keep their artifacts.
    """
    files = intact_parts(path)
    discard(path)
    with opened(path) as index:
        _fill(index, files)


@contextmanager
def rehearsal(path: Path) -> Iterator[Index]:
    """The index as `opened` or `renew` would give it, as a copy that is thrown away."""
    with closing(sqlite3.connect("", isolation_level=None)) as copy:
        index = Index(copy, before_writing=lambda: None)
        try:
            verify(path)
            with closing(sqlite3.connect(path)) as database:
                is_current = database.execute("PRAGMA user_version").fetchone() == (VERSION,)
                if is_current:
                    database.backup(copy)
        except DamagedRecordError:
            is_current = False
        if not is_current:
            copy.executescript(SCHEMA)
            _fill(index, intact_parts(path) if path.exists() else {})
        yield index


def _fill(index: Index, files: dict[str, list[Part]]) -> None:
    with index.writing():
        for file, parts in files.items():
            index.note_file(file, "", None, ())
            index.set_parts(file, parts)


def intact_parts(path: Path) -> dict[str, list[Part]]:
    files = defaultdict(list)
    with suppress(sqlite3.Error, ValueError), closing(sqlite3.connect(path)) as database:
        database.text_factory = lambda content: content.decode(errors="replace")
        # An index of version 1 has no `lead`.
        for _, file, _, digest, _, context, _, text, *rest in database.execute(
            "SELECT * FROM parts"
        ):
            with suppress(TypeError, AttributeError):
                if hash_of(text) == digest:
                    source, lead = Source(os.fsdecode(file)), int(rest[0] if rest else 0)
                    files[source.path].append(Part(source, text, str(context), lead=lead))
    return files


def discard(path: Path) -> None:
    for file in (path, _journal_of(path), _seal_of(path)):
        file.unlink(missing_ok=True)


def _journal_of(path: Path) -> Path:
    return path.with_name(f"{path.name}-journal")


def _seal_of(path: Path) -> Path:
    return path.with_suffix(".seal")
