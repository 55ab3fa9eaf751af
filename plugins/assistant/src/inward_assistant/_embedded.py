"""The default engine: SQLite in the home. A worker holds a lock on the session that it serves."""

import os
import sqlite3
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from functools import partial
from typing import Any

import inward
from inward.storage import (
    DamagedRecordError,
    NewerFormatError,
    canonical_json,
    explaining_os_errors,
    is_locked,
    locked,
    open_database,
    parse_record,
)
from inward_assistant._definition import Definition
from inward_assistant._engine import Catalog
from inward_assistant._rounds import Rounds, run_id_of
from inward_assistant.rules import Session

_POLL_SECONDS = 0.02
_BUSY_SECONDS = 5
_RECOVERY = "Check the disk. If the file is damaged, restore it, or move it away to start anew."
_DUE = "phase IN ('provisioning', 'working')"
_SCHEMA = f"""
    CREATE TABLE IF NOT EXISTS versions (type TEXT, hash TEXT UNIQUE, document TEXT);
    CREATE TABLE IF NOT EXISTS routes (type TEXT PRIMARY KEY, hash TEXT);
    CREATE TABLE IF NOT EXISTS sessions (id TEXT UNIQUE, type TEXT, phase TEXT, state BLOB);
    CREATE INDEX IF NOT EXISTS sessions_due ON sessions (type) WHERE {_DUE}
"""


class EmbeddedEngine:
    def __init__(self, kernel: inward.Kernel) -> None:
        self._kernel = kernel
        self._folder = kernel.home / "assistant"
        self._path = self._folder / "engine.sqlite"

    def catalog(self, workflow_type: str) -> Catalog:
        query = (
            "SELECT v.hash, r.hash FROM versions v LEFT JOIN routes r USING (type)"
            " WHERE type = ? ORDER BY v.rowid"
        )
        rows = self._select(query, workflow_type)
        return Catalog(
            versions=tuple(version for version, _ in rows), routed=rows[0][1] if rows else None
        )

    def document(self, workflow_type: str, content_hash: str) -> str:
        query = "SELECT document FROM versions WHERE type = ? AND hash = ?"
        return "".join(text for (text,) in self._select(query, workflow_type, content_hash))

    def deploy(self, definition: Definition, *, only_if_first: bool = False) -> None:
        version = definition.content.workflow_type, definition.content_hash
        with self._writing() as database:
            others = database.execute("SELECT 1 FROM versions WHERE type = ?", version[:1])
            if not (only_if_first and others.fetchone()):
                database.execute(
                    "INSERT OR IGNORE INTO versions VALUES (?, ?, ?)", (*version, definition.text)
                )
                database.execute("REPLACE INTO routes VALUES (?, ?)", version)

    def route(self, workflow_type: str, content_hash: str) -> None:
        with self._writing() as database:
            database.execute("REPLACE INTO routes VALUES (?, ?)", (workflow_type, content_hash))

    @explaining_os_errors("count the workers")
    def workers(self, task_queue: str) -> int:
        return sum(map(is_locked, (self._folder / "workers").glob(f"{task_queue}.*.lock")))

    def start(self, workflow_type: str, session: Session) -> None:
        with self._writing() as database:
            row = session.id, workflow_type, session.phase, canonical_json(session)
            database.execute("INSERT INTO sessions VALUES (?, ?, ?, ?)", row)

    def signal(self, session_id: str, message: str, *, end: bool) -> Session:
        def deliver(session: Session) -> Session:
            session.check_open()  # again, now that nothing can come between
            return session.signalled(message=message, end=end)

        return self._change(session_id, deliver)

    def session(self, session_id: str) -> Session | None:
        rows = self._select("SELECT state FROM sessions WHERE id = ?", session_id)
        return self._parse(rows[0][0]) if rows else None

    def sessions(self, workflow_type: str, limit: int) -> list[Session]:
        query = "SELECT state FROM sessions WHERE type = ? ORDER BY rowid DESC LIMIT ?"
        found = []
        for (state,) in self._select(query, workflow_type, limit):
            with suppress(DamagedRecordError):  # `status` of that one says what is wrong
                found.append(self._parse(state))
        return found

    def work(
        self, workflow_type: str, rounds: Rounds, stop: threading.Event, *, only: str | None = None
    ) -> None:
        presence = self._folder / "workers" / f"{workflow_type}.{os.urandom(4).hex()}.lock"
        query = f"SELECT id FROM sessions WHERE type = ? AND {_DUE} ORDER BY rowid"  # noqa: S608
        # One that serves a single session is no worker for anyone else's.
        with nullcontext() if only else locked(presence):
            while not stop.is_set():
                due = (
                    found
                    for (found,) in self._select(query, workflow_type)
                    if only in (None, found)
                )
                if not sum(self._step(session_id, rounds, stop) for session_id in due):
                    rounds.unload_idle()
                    stop.wait(_POLL_SECONDS)

    def _step(self, session_id: str, rounds: Rounds, stop: threading.Event) -> bool:
        """Do one piece of work. It counts only once it is committed, so a killed one is redone."""
        with locked(
            self._folder / "serving" / f"{run_id_of(session_id)}.lock", wait=False
        ) as is_ours:
            session = None
            with suppress(DamagedRecordError, NewerFormatError):
                session = self.session(session_id) if is_ours and not stop.is_set() else None
            if not session or session.phase not in ("provisioning", "working"):
                return False
            change = _work_on(session, rounds, stop)
            if not stop.is_set():  # or the reply may have been cut short
                self._change(session_id, change)
            return True

    def _change(self, session_id: str, change: Callable[[Session], Session]) -> Session:
        with self._writing() as database:
            [state] = database.execute(
                "SELECT state FROM sessions WHERE id = ?", (session_id,)
            ).fetchone()
            session = change(self._parse(state))
            row = session.phase, canonical_json(session), session_id
            database.execute("UPDATE sessions SET phase = ?, state = ? WHERE id = ?", row)
        if session.disposition:
            Rounds.end_run(self._kernel, session)
        return session

    def _parse(self, state: bytes) -> Session:
        return parse_record(state, Session, path=self._path, recovery=_RECOVERY)

    def _select(self, query: str, *values: object) -> list[Any]:
        if not os.path.lexists(self._path):  # reading creates nothing
            return []
        with self._opened() as database:
            return database.execute(query, values).fetchall()

    @contextmanager
    def _writing(self) -> Iterator[sqlite3.Connection]:
        with self._opened() as database:
            database.execute("BEGIN IMMEDIATE")
            with database:
                yield database

    @contextmanager
    def _opened(self) -> Iterator[sqlite3.Connection]:
        with (
            explaining_os_errors("use the assistant's engine"),
            open_database(
                self._path,
                schema=_SCHEMA,
                version=1,
                recovery=_RECOVERY,
                busy_seconds=_BUSY_SECONDS,
            ) as database,
        ):
            yield database


def _work_on(
    session: Session, rounds: Rounds, stop: threading.Event
) -> Callable[[Session], Session]:
    """The change to make to the session as it will be by then, with any signals since."""
    try:
        if session.phase == "provisioning":
            return partial(
                Session.provisioned,
                notice=rounds.provision(session, session.workspace_path, stop.is_set),
            )
        return partial(
            Session.answered, result=rounds.answer(session, session.workspace_path, stop.is_set)
        )
    except inward.InwardError as error:
        return partial(Session.failed, reason=f"{error.message} {error.recovery}")
    except Exception as error:  # noqa: BLE001 - one session's trouble must not end the worker
        return partial(Session.failed, reason=f"The work failed unexpectedly: {error!r}.")
