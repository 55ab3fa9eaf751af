"""Recorded runs. Nothing here samples a sensor."""

from __future__ import annotations

import json
from datetime import datetime
from typing import TYPE_CHECKING, Any, Literal

from attrs import field, frozen

from inward._errors import InwardError, UsageError
from inward._kernel import Kernel
from inward._values import OMIT, Absent
from inward.runs._database import lock_path, select, transaction

if TYPE_CHECKING:
    from sqlite3 import Row

MAX_TOKENS = 10**12


class UnknownRunError(InwardError):
    """This home has no run with that id."""

    code = "E_UNKNOWN_RUN"

    def __init__(self, kernel: Kernel, run_id: str) -> None:
        super().__init__(
            f"There is no run {run_id!r} in {kernel.home}.",
            recovery="See `inward runs list`, and check --home, INWARD_HOME and INWARD_RUN.",
        )


@frozen(kw_only=True)
class RunRecord:
    """A run as it was recorded. `absences` gives the reason for each condition that is missing."""

    id: str
    name: str
    state: Literal["running", "succeeded", "failed", "lost"]
    exit_code: int | None
    started_at: datetime
    ended_at: datetime | None
    addr: str
    parent: str | None
    command: list[str] | None
    conditions: dict[str, Any]
    absences: dict[str, str] = field(metadata=OMIT)


def get_run(kernel: Kernel, run_id: str) -> RunRecord:
    """One recorded run."""
    return _record(kernel, find_row(kernel, run_id))


def list_runs(
    kernel: Kernel, *, name: str | None = None, limit: int | None = 50
) -> list[RunRecord]:
    """The latest runs, newest first. A `limit` of `None` gives all."""
    where, values = ("", ()) if name is None else ("WHERE name = ?", (name,))
    query = f"SELECT * FROM runs {where} ORDER BY seq DESC LIMIT ?"  # noqa: S608
    rows = select(kernel.home, query, *values, -1 if limit is None else limit)
    return [_record(kernel, row) for row in rows]


def observe(kernel: Kernel, run_id: str, prompt_tokens: int) -> None:
    """Record the prompt size of one call to a model, from any process."""
    check_tokens(prompt_tokens)
    if (state := get_run(kernel, run_id).state) != "running":
        raise InwardError(
            f"The run {run_id} is over ({state}), and its record is closed.",
            recovery="Report each call before the run ends.",
            code="E_RUN_ENDED",
        )
    with transaction(kernel.home) as database:
        database.execute(
            "UPDATE runs SET prompt_tokens = :n, peak_prompt_tokens = max(peak_prompt_tokens, :n)"
            " WHERE id = :id AND state = 'running'",
            {"n": prompt_tokens, "id": run_id},
        )


def check_tokens(count: object) -> None:
    """Refuse what cannot be the size of a prompt."""
    if type(count) is not int or not 0 <= count <= MAX_TOKENS:
        raise UsageError(
            f"{count!r:.40} is not a count of tokens.",
            recovery=f"Give a whole number from 0 to {MAX_TOKENS:,}.",
        )


def find_row(kernel: Kernel, run_id: str) -> Row:
    """The ledger's row for a run."""
    if run_id.isascii() and (
        rows := select(kernel.home, "SELECT * FROM runs WHERE id = ?", run_id)
    ):
        return rows[0]
    raise UnknownRunError(kernel, run_id)


def is_alive(kernel: Kernel, run_id: str) -> bool:
    """Whether the run's process still holds its lock."""
    from inward.storage import is_locked

    return is_locked(lock_path(kernel.home, run_id))


def _record(kernel: Kernel, row: Row) -> RunRecord:
    from inward.conditions._recorder import peaks

    state = row["state"]
    if state == "running" and not is_alive(kernel, row["id"]):
        row = find_row(kernel, row["id"])  # it may have ended properly since it was read
        state = "lost" if row["state"] == "running" else row["state"]
    # The stored conditions keep a null for each absence, which holds the key's place.
    reasons = json.loads(row["absences"])
    values = {
        key: Absent(reasons[key]) if key in reasons else value
        for key, value in json.loads(row["conditions"]).items()
    } | peaks(row["peak_prompt_tokens"], json.loads(row["situation"])["ctx_limit"])
    return RunRecord(
        id=row["id"],
        name=row["name"],
        state=state,
        exit_code=row["exit_code"],
        started_at=datetime.fromisoformat(row["started_at"]),
        ended_at=row["ended_at"] and datetime.fromisoformat(row["ended_at"]),
        addr=row["addr"],
        parent=row["parent"],
        command=row["command"] and json.loads(row["command"]),
        conditions={key: value for key, value in values.items() if not isinstance(value, Absent)},
        absences={key: value.reason for key, value in values.items() if isinstance(value, Absent)},
    )
