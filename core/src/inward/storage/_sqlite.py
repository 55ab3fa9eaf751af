"""A private, versioned SQLite database in the home."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from inward._errors import InwardError
from inward.storage._files import make_folder, refuse_link
from inward.storage._records import DamagedRecordError, NewerFormatError

if TYPE_CHECKING:
    from sqlite3 import Connection


_NO_ACCESS = "E_STORAGE", "Check that you may read and write there, or choose another --home."
_NOT_DAMAGE = {  # by SQLite's result code
    5: ("E_BUSY", "Another process is writing to it. Try again."),
    8: _NO_ACCESS,
    13: ("E_DISK_FULL", "Free some space."),
    14: _NO_ACCESS,
}


@contextmanager
def open_database(
    path: Path, *, schema: str, version: int, recovery: str, busy_seconds: float = 20
) -> Iterator[Connection]:
    """A connection that commits each statement, unless told to `BEGIN`.

    A new file gets `schema`, whose statements must be safe to run twice. The journal is the default
    one, since under WAL even a reader creates files. Raises `NewerFormatError` for a later
    `version`, and `DamagedRecordError` with `recovery`.
    """
    import sqlite3

    try:
        if not refuse_link(path).exists():
            make_folder(path.parent)
            path.touch(mode=0o600)
        with closing(sqlite3.connect(path, timeout=busy_seconds, isolation_level=None)) as database:
            if (found := database.execute("PRAGMA user_version").fetchone()[0]) > version:
                raise NewerFormatError(path, found, version)
            if not found:
                database.executescript(
                    f"BEGIN IMMEDIATE; {schema}; PRAGMA user_version = {version}; COMMIT"
                )
            yield database
    except (sqlite3.Error, UnicodeDecodeError) as error:  # its message may quote a damaged schema
        primary = getattr(error, "sqlite_errorcode", 0) & 0xFF
        if primary in _NOT_DAMAGE:
            code, advice = _NOT_DAMAGE[primary]
            raise InwardError(f"Cannot use {path}: {error}", recovery=advice, code=code) from error
        raise DamagedRecordError(f"Cannot use {path}: {error}", recovery=recovery) from error
