"""Recorded runs. Nothing here samples a sensor."""

from __future__ import annotations

import json
import sys
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any, Literal, get_args

from attrs import field, frozen

from inward._errors import InwardError
from inward._kernel import Kernel
from inward._support.text import one_line
from inward._values import OMIT, Absent
from inward.runs._database import LedgerError, lock_path, reading, select, transaction
from inward.runs._usage import prompt_tokens

if TYPE_CHECKING:
    from sqlite3 import Row

_PAGE = 1000  # rows read at a time, so that a long listing never keeps a writer waiting
_State = Literal["running", "parked", "succeeded", "failed", "lost"]
_COLUMN_TYPES: dict[str, Any] = {
    **dict.fromkeys(("id", "name", "addr"), str),
    **dict.fromkeys(("neighbours", "prompt_tokens", "peak_prompt_tokens"), int),
    **dict.fromkeys(("exit_code", "ctx_limit"), int | None),
    "parent": str | None,
}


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
    state: _State
    exit_code: int | None
    started_at: datetime
    ended_at: datetime | None
    addr: str
    parent: str | None
    command: list[str] | None
    situation: dict[str, Any]
    conditions: dict[str, Any]
    absences: dict[str, str] = field(metadata=OMIT)


def get_run(kernel: Kernel, run_id: str) -> RunRecord:
    """One recorded run."""
    return _record(kernel, find_row(kernel, run_id))


def list_runs(
    kernel: Kernel,
    *,
    name: str | None = None,
    parked: bool = False,
    limit: int | None = 50,
    problems: list[InwardError] | None = None,
) -> list[RunRecord]:
    """The latest runs, newest first. A `limit` of `None` gives all.

    `parked` gives only those, and their `ended_at` is when they were parked. A damaged record is
    left out, and its error goes to `problems`.
    """
    return list(iter_runs(kernel, name=name, parked=parked, limit=limit, problems=problems))


def iter_runs(
    kernel: Kernel,
    *,
    name: str | None,
    limit: int | None,
    parked: bool = False,
    problems: list[InwardError] | None = None,
) -> Iterator[RunRecord]:
    """As `list_runs`, in constant memory."""
    named, values = ("", ()) if name is None else ("AND name = ?", (one_line(name),))
    if parked:
        named += " AND state = 'parked'"
    query = f"SELECT * FROM runs WHERE seq < ? {named} ORDER BY seq DESC LIMIT ?"  # noqa: S608
    before, left = sys.maxsize, sys.maxsize if limit is None else max(limit, 0)
    while rows := select(kernel.home, query, before, *values, min(left, _PAGE)):
        for row in rows:
            try:
                yield _record(kernel, row)
            except LedgerError as error:
                if problems is not None:
                    problems.append(error)
        with reading("its order"):
            before, left = int(rows[-1]["seq"]), left - len(rows)


def observe(kernel: Kernel, run_id: str, usage: object, *, window: int | None = None) -> int:
    """Record one call to a model, from any process. Gives the size of its prompt.

    `usage` is what `prompt_tokens` takes. `window` counts only if the run declared none.
    """
    count = prompt_tokens(usage)
    if (state := get_run(kernel, run_id).state) != "running":
        raise InwardError(
            f"The run {run_id} is over ({state}), and its record is closed.",
            recovery="Report each call before the run ends.",
            code="E_RUN_ENDED",
        )
    with transaction(kernel.home) as database:
        database.execute(
            "UPDATE runs SET prompt_tokens = :n, peak_prompt_tokens = max(peak_prompt_tokens, :n),"
            " ctx_limit = coalesce(ctx_limit, :window) WHERE id = :id AND state = 'running'",
            {"n": count, "window": window, "id": run_id},
        )
    return count


def find_row(kernel: Kernel, run_id: str) -> Row:
    """The ledger's row for a run."""
    if run_id.isascii() and (
        rows := select(kernel.home, "SELECT * FROM runs WHERE id = ?", run_id)
    ):
        with reading(run_id):
            _check_types(rows[0])
        return rows[0]
    raise UnknownRunError(kernel, run_id)


def frozen_values(row: Row) -> dict[str, Any]:
    """What was frozen when the run started, as JSON values."""
    return {
        **json.loads(row["situation"]),
        "ctx_limit": row["ctx_limit"],
        "neighbours": row["neighbours"],
    }


def is_alive(kernel: Kernel, run_id: str) -> bool:
    """Whether the run's process still holds its lock."""
    from inward.storage import is_locked

    return is_locked(lock_path(kernel.home, run_id))


def _check_types(row: Row) -> None:
    for column, expected in _COLUMN_TYPES.items():
        if not isinstance(row[column], expected):
            raise TypeError(f"its {column} is {row[column]!r:.40}")
    if row["state"] not in get_args(_State):
        raise ValueError(f"its state is {row['state']!r:.40}")


def _time(text: str) -> datetime:
    return datetime.fromisoformat(text).astimezone(UTC)


def _words(text: str) -> list[str]:
    words = json.loads(text)
    if not isinstance(words, list) or not all(isinstance(word, str) for word in words):
        raise TypeError(f"its command is {text:.40}")
    return words


def _record(kernel: Kernel, row: Row) -> RunRecord:
    with reading(f"{row[1]!s:.40}"):  # by its place, since the column's name may be what is damaged
        _check_types(row)
        return _parse(kernel, row)


def _parse(kernel: Kernel, row: Row) -> RunRecord:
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
    } | peaks(row["peak_prompt_tokens"], row["ctx_limit"])
    return RunRecord(
        id=row["id"],
        name=row["name"],
        state=state,
        exit_code=row["exit_code"],
        started_at=_time(row["started_at"]),
        ended_at=_time(row["ended_at"]) if row["ended_at"] else None,
        addr=row["addr"],
        parent=row["parent"],
        command=_words(row["command"]) if row["command"] else None,
        situation=frozen_values(row),
        conditions={key: value for key, value in values.items() if not isinstance(value, Absent)},
        absences={key: value.reason for key, value in values.items() if isinstance(value, Absent)},
    )
