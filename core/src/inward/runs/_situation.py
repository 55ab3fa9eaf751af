"""Fills a situation with what the ledger knows now."""

from __future__ import annotations

import json
import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Any

from attrs import evolve

from inward._kernel import Kernel
from inward._support.run_ids import current_run_id
from inward._values import Absent
from inward.runs._database import LedgerError, reading, select
from inward.runs._rows import find_row, frozen_values, is_alive
from inward.status import BackgroundWork, Child, Mode, Situation

if TYPE_CHECKING:
    from sqlite3 import Row

IN_PROGRESS = (
    "SELECT id, name, addr, parent, resident, background, command FROM runs"
    " WHERE state = 'running' ORDER BY seq"
)


def current_situation(kernel: Kernel, *, run_id: str | None = None) -> Situation:
    """The situation of that run, else of the enclosing one, else of an unrecorded one.

    It is not stamped with a time; that is the host's to supply. Raises `UnknownRunError` if the
    ledger has no such run.
    """
    if not (run_id := run_id or current_run_id()):
        return with_live_values(kernel, Situation(), None)
    try:
        with reading(run_id):
            situation = _as_situation(frozen_values(find_row(kernel, run_id)))
    except LedgerError as error:
        unknown = f"unreadable: {error.message}"
        return _unreadable(Situation(who=unknown, trust=unknown), error, recorded=True)
    return with_live_values(kernel, situation, run_id)


def with_live_values(kernel: Kernel, situation: Situation, run_id: str | None) -> Situation:
    """Add the context, children, neighbours and background work."""
    try:
        with reading("a run in progress"):
            return _with_live_values(kernel, situation, run_id)
    except LedgerError as error:
        return _unreadable(situation, error, recorded=bool(run_id))


def _as_situation(stored: dict[str, Any]) -> Situation:
    """Not through cattrs, whose import would add a fifth to the time of `inward status`."""
    stored["mode"] = Mode(**stored["mode"])
    stored["worktree"] = Path(stored["worktree"])
    stored["locks"] = tuple(stored["locks"])
    return Situation(**stored)


def _with_live_values(kernel: Kernel, situation: Situation, run_id: str | None) -> Situation:
    rows = select(kernel.home, IN_PROGRESS)
    own = find_row(kernel, run_id) if run_id else None
    others = [row for row in rows if row["id"] != run_id and is_alive(kernel, row["id"])]
    children = [row for row in others if run_id and row["parent"] == run_id]
    below = [row for row in others if f"{row['addr']}/".startswith(f"{situation.addr}/")]
    return evolve(
        situation,
        neighbours=own["neighbours"] if own else len(others),
        prompt_tokens=own["prompt_tokens"] if own else situation.prompt_tokens,
        ctx_limit=own["ctx_limit"] if own else situation.ctx_limit,
        children=tuple(Child(row["addr"], resident=bool(row["resident"])) for row in children),
        backlog=tuple(_as_work(row) for row in below if row["background"]),
    )


def _unreadable(situation: Situation, error: LedgerError, *, recorded: bool) -> Situation:
    """The backlog stays `none`: a model can do nothing about a broken ledger."""
    absent = Absent(error.message)
    if recorded:
        return evolve(situation, neighbours=absent, children=absent, prompt_tokens=absent)
    return evolve(situation, neighbours=absent)


def _as_work(row: Row) -> BackgroundWork:
    if row["command"]:
        return BackgroundWork(row["id"], shlex.join(json.loads(row["command"])), kind="command")
    return BackgroundWork(row["id"], row["name"])
