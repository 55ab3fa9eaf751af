"""The SQLite database behind the ledger, and the locks that say which runs are alive."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from inward._errors import InwardError

if TYPE_CHECKING:
    from sqlite3 import Connection, Row

VERSION = 1
_BUSY_SECONDS = 20
_SCHEMA = (
    """CREATE TABLE runs (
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
        conditions TEXT NOT NULL DEFAULT '{}',
        absences TEXT NOT NULL DEFAULT '{}'
    )""",
    "CREATE INDEX runs_by_name ON runs (name, seq)",
    "CREATE INDEX runs_in_progress ON runs (seq) WHERE state = 'running'",
    "CREATE INDEX runs_parked ON runs (name, seq) WHERE state = 'parked'",
    f"PRAGMA user_version = {VERSION}",
)


class LedgerError(InwardError):
    """The ledger cannot be read or written."""

    code = "E_LEDGER"


def lock_path(home: Path, run_id: str) -> Path:
    """The lock that a run holds while it lives. Process ids would mislead across containers."""
    return home / "runs" / "live" / f"{run_id}.lock"


def select(home: Path, query: str, *values: object) -> list[Row]:
    """The rows of a query. A ledger that does not exist has none, and is not created."""
    path = _path(home)
    with suppress(OSError):
        if not path.exists():
            return []
    with _explaining(path), _connect(path) as database:
        return database.execute(query, values).fetchall() if _version(database, path) else []


@contextmanager
def transaction(home: Path) -> Iterator[Connection]:
    """Write to the ledger, creating it if need be."""
    from inward.storage import make_folder

    path = _path(home)
    with _explaining(path):
        if not path.exists():
            make_folder(path.parent)
            path.touch(mode=0o600)
        with _connect(path) as database:
            database.execute("BEGIN IMMEDIATE")
            if not _version(database, path):
                for statement in _SCHEMA:
                    database.execute(statement)
            yield database
            database.commit()


def _path(home: Path) -> Path:
    return home / "runs" / "ledger.sqlite"


def _connect(path: Path) -> closing[Connection]:
    import sqlite3

    # The default rollback journal, not WAL: under WAL even a reader creates files.
    database = sqlite3.connect(path, timeout=_BUSY_SECONDS, isolation_level=None)
    database.row_factory = sqlite3.Row
    return closing(database)


def _version(database: Connection, path: Path) -> int:
    version: int = database.execute("PRAGMA user_version").fetchone()[0]
    if version > VERSION:
        raise LedgerError(
            f"{path} has format version {version}, and this inward knows only up to {VERSION}.",
            recovery="Upgrade inward. The file was left as it is.",
            code="E_NEWER_FORMAT",
        )
    return version


@contextmanager
def _explaining(path: Path) -> Iterator[None]:
    import sqlite3

    try:
        yield
    except (OSError, sqlite3.Error) as error:
        raise LedgerError(
            f"Cannot use the run ledger {path}: {error}",
            recovery="Check the disk and the file's permissions. If the file is damaged, move it "
            "away, and a new ledger starts.",
        ) from error
