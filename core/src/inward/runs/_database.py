"""The SQLite database behind the ledger, and the locks that say which runs are alive."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from inward._errors import InwardError, describe

if TYPE_CHECKING:
    from sqlite3 import Connection, Row

VERSION = 3
_RECOVERY = (
    "Check the disk and the file's permissions. If the file is damaged, move it away, and a new "
    "ledger starts."
)
_SIGNS_OF_DAMAGE = LookupError, ValueError, TypeError, AttributeError, RecursionError, OverflowError
_COLUMNS_OF_2 = (
    "keeps_text INTEGER NOT NULL DEFAULT 0",
    "error_output TEXT",
    "warnings TEXT NOT NULL DEFAULT '[]'",
)
_COLUMNS_OF_3 = "span TEXT", "contains TEXT"
_SCHEMA = f"""
    CREATE TABLE IF NOT EXISTS runs (
        seq INTEGER PRIMARY KEY,
        id TEXT NOT NULL UNIQUE,
        name TEXT NOT NULL,
        addr TEXT NOT NULL,
        parent TEXT,
        resident INTEGER NOT NULL,
        background INTEGER NOT NULL,
        command TEXT,
        situation TEXT NOT NULL,
        neighbours INTEGER NOT NULL,
        state TEXT NOT NULL DEFAULT 'running',
        started_at TEXT NOT NULL,
        ended_at TEXT,
        exit_code INTEGER,
        ctx_limit INTEGER,
        prompt_tokens INTEGER NOT NULL DEFAULT 0,
        peak_prompt_tokens INTEGER NOT NULL DEFAULT 0,
        conditions TEXT NOT NULL DEFAULT '{{}}',
        absences TEXT NOT NULL DEFAULT '{{}}',
        {", ".join(_COLUMNS_OF_2)}
    );
    CREATE TABLE IF NOT EXISTS calls (
        run_id TEXT NOT NULL,
        number INTEGER NOT NULL,
        at REAL NOT NULL,
        kind TEXT NOT NULL,
        name TEXT,
        prompt_tokens INTEGER,
        cached_tokens INTEGER,
        output_tokens INTEGER,
        seconds REAL,
        error TEXT,
        prompt TEXT,
        answer TEXT,
        {", ".join(_COLUMNS_OF_3)},
        PRIMARY KEY (run_id, number)
    );
    CREATE INDEX IF NOT EXISTS calls_in_order ON calls (run_id, at, number);
    CREATE TABLE IF NOT EXISTS samples (
        run_id TEXT NOT NULL,
        number INTEGER NOT NULL,
        at REAL NOT NULL,
        readings TEXT NOT NULL,
        PRIMARY KEY (run_id, number)
    );
    CREATE INDEX IF NOT EXISTS runs_by_name ON runs (name, seq);
    CREATE INDEX IF NOT EXISTS runs_in_progress ON runs (seq) WHERE state = 'running';
    CREATE INDEX IF NOT EXISTS runs_parked ON runs (name, seq) WHERE state = 'parked'
"""


class LedgerError(InwardError):
    """The ledger cannot be read or written."""

    code = "E_LEDGER"


@contextmanager
def reading(what: str) -> Iterator[None]:
    """SQLite checks neither a value nor a column's name, so damage shows only when it is used."""
    try:
        yield
    except _SIGNS_OF_DAMAGE as error:
        raise LedgerError(
            f"The run ledger has a damaged record of {what}: {describe(error)}", recovery=_RECOVERY
        ) from error


def lock_path(home: Path, run_id: str) -> Path:
    """The lock that a run holds while it lives. Process ids would mislead across containers."""
    return home / "runs" / "live" / f"{run_id}.lock"


def select(home: Path, query: str, *values: object, since_version: int = 1) -> list[Row]:
    """The rows of a query. A ledger that does not exist has none, and is not created.

    Neither has a ledger from before `since_version`, which only a write migrates.
    """
    with suppress(OSError):
        if not _path(home).exists():
            return []
    with _opened(home) as database:
        if _version_of(database) < since_version:
            return []
        return database.execute(query, values).fetchall()


@contextmanager
def transaction(home: Path) -> Iterator[Connection]:
    """Write to the ledger, creating or migrating it if need be."""
    with _opened(home) as database:
        database.execute("BEGIN IMMEDIATE")
        if (version := _version_of(database)) < VERSION:
            _migrate(database, version)
        yield database
        database.commit()


def _version_of(database: Connection) -> int:
    return int(database.execute("PRAGMA user_version").fetchone()[0])


def _migrate(database: Connection, version: int) -> None:
    """Version 1 has no table of calls, and so gets today's."""
    table, columns = ("runs", _COLUMNS_OF_2) if version == 1 else ("calls", _COLUMNS_OF_3)
    for column in columns:
        database.execute(f"ALTER TABLE {table} ADD COLUMN {column}")
    for statement in _SCHEMA.split(";"):
        database.execute(statement)
    database.execute(f"PRAGMA user_version = {VERSION}")


def _path(home: Path) -> Path:
    return home / "runs" / "ledger.sqlite"


@contextmanager
def _opened(home: Path) -> Iterator[Connection]:
    # Imported here, since `inward status` needs neither until there is a ledger.
    import sqlite3

    from inward import storage

    try:
        with (
            storage.explaining_os_errors("open it"),
            storage.open_database(
                _path(home), schema=_SCHEMA, version=VERSION, recovery=_RECOVERY
            ) as database,
        ):
            database.row_factory = sqlite3.Row
            database.text_factory = lambda data: data.decode(errors="replace")
            yield database
    except InwardError as error:
        if not isinstance(
            error, storage.NewerFormatError | storage.UnsafePathError
        ) and not isinstance(error.__cause__, OSError | sqlite3.Error | UnicodeDecodeError):
            raise  # the caller's own
        code = error.code if isinstance(error, storage.NewerFormatError) else None
        raise LedgerError(
            f"The run ledger is unusable. {error.message}", recovery=error.recovery, code=code
        ) from error
