"""Recorded runs. Nothing here samples a sensor."""

from __future__ import annotations

import json
import sys
from collections.abc import Collection, Iterator
from datetime import UTC, datetime
from itertools import islice
from typing import TYPE_CHECKING, Any, get_args

from attrs import evolve, field, frozen

from inward._errors import InwardError
from inward._kernel import Kernel
from inward._support.text import one_line, precise_timestamp
from inward._values import OMIT, OMIT_IF_EMPTY, Absent
from inward.conditions import Sample
from inward.conditions._recorder import peaks
from inward.runs._calls import Call, read_calls
from inward.runs._database import LedgerError, reading, select
from inward.runs._rows import State, check_types, find_row, frozen_values, is_alive
from inward.runs._samples import read_samples

if TYPE_CHECKING:
    from sqlite3 import Row

_PAGE = 1000  # rows read at a time, so that a long listing never keeps a writer waiting


@frozen(kw_only=True)
class RunRecord:
    """A run as it was recorded. `absences` gives the reason for each condition that is missing.

    `seconds` is how long it took, once it is over. `calls` and `samples` are `None` in a listing.
    `error_output` is the end of what a failed command wrote, if the run kept text. `warnings`
    tell of the sensors that went past their levels.
    """

    id: str
    name: str
    state: State
    exit_code: int | None
    started_at: datetime
    ended_at: datetime | None
    addr: str
    parent: str | None
    command: list[str] | None
    situation: dict[str, Any]
    conditions: dict[str, Any]
    absences: dict[str, str] = field(metadata=OMIT)
    seconds: float | None = None
    warnings: tuple[str, ...] = ()
    error_output: str | None = field(default=None, metadata=OMIT_IF_EMPTY)
    calls: list[Call] | None = field(default=None, metadata=OMIT_IF_EMPTY, eq=False)
    samples: list[Sample] | None = field(default=None, metadata=OMIT_IF_EMPTY, eq=False)


def get_run(kernel: Kernel, run_id: str, *, details: bool = True) -> RunRecord:
    """One recorded run, with its calls and samples unless `details` is false.

    Raises `UnknownRunError`, or `LedgerError` if its record is damaged.
    """
    record = _record(kernel, find_row(kernel, run_id))
    if not details:
        return record
    home = kernel.home
    return evolve(record, calls=read_calls(home, run_id), samples=read_samples(home, run_id))


def list_runs(
    kernel: Kernel,
    *,
    name: str | None = None,
    parked: bool = False,
    states: Collection[str] = (),
    since: datetime | None = None,
    until: datetime | None = None,
    limit: int | None = 50,
    problems: list[InwardError] | None = None,
) -> list[RunRecord]:
    """The latest runs, newest first. A `limit` of `None` gives all.

    `states` gives only the runs in one of them, and `since` and `until` bound their start.
    `parked` gives only parked runs, whose `ended_at` is when they were parked. A damaged record is
    left out, and its error goes to `problems`. Raises `LedgerError` if the ledger is unusable.
    """
    wanted = ("parked",) if parked else states
    runs = iter_runs(
        kernel, name=name, states=wanted, since=since, until=until, problems=problems, page=limit
    )
    return list(islice(runs, limit and max(limit, 0)))


def iter_runs(
    kernel: Kernel,
    *,
    name: str | None = None,
    states: Collection[str] = (),
    since: datetime | None = None,
    until: datetime | None = None,
    problems: list[InwardError] | None = None,
    page: int | None = None,
) -> Iterator[RunRecord]:
    """As `list_runs`, in constant memory. It reads a `page` of rows at a time."""
    filters = {
        "name = ?": None if name is None else one_line(name),
        "started_at >= ?": since and precise_timestamp(since),
        "started_at < ?": until and precise_timestamp(until),
    }
    given = {clause: value for clause, value in filters.items() if value is not None}
    where = " AND ".join(["seq < ?", *given, *_state_clause(states)])
    query = f"SELECT * FROM runs WHERE {where} ORDER BY seq DESC LIMIT ?"  # noqa: S608
    before, size = sys.maxsize, min(page or _PAGE, _PAGE)
    while rows := select(kernel.home, query, before, *given.values(), size):
        for row in rows:
            try:
                record = _record(kernel, row)
            except LedgerError as error:
                if problems is not None:
                    problems.append(error)
                continue
            if not states or record.state in states:
                yield record
        with reading("its order"):
            before = int(rows[-1]["seq"])


def run_ids(kernel: Kernel) -> list[str]:
    """The id of every run, newest first."""
    return [str(row[0]) for row in select(kernel.home, "SELECT id FROM runs ORDER BY seq DESC")]


def _state_clause(states: Collection[str]) -> list[str]:
    """Spelled out, or SQLite would not use a partial index. A lost run may be stored as running."""
    stored = [s for s in get_args(State) if s in states or (s == "running" and "lost" in states)]
    alternatives = " OR ".join(f"state = '{state}'" for state in stored)
    return [f"({alternatives})"] if stored else []


def _time(text: str) -> datetime:
    return datetime.fromisoformat(text).astimezone(UTC)


def _words(text: str) -> list[str]:
    words = json.loads(text)
    if not isinstance(words, list) or not all(isinstance(word, str) for word in words):
        raise TypeError(f"{text:.40} is no list of words")
    return words


def _record(kernel: Kernel, row: Row) -> RunRecord:
    with reading(f"{row[1]!s:.40}"):  # by its place, since the column's name may be what is damaged
        check_types(row)
        return _parse(kernel, row)


def _parse(kernel: Kernel, row: Row) -> RunRecord:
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
    started_at = _time(row["started_at"])
    ended_at = _time(row["ended_at"]) if row["ended_at"] else None
    return RunRecord(
        id=row["id"],
        name=row["name"],
        state=state,
        exit_code=row["exit_code"],
        started_at=started_at,
        ended_at=ended_at,
        seconds=(ended_at - started_at).total_seconds() if ended_at else None,
        warnings=tuple(_words(dict(row).get("warnings", "[]"))),
        error_output=dict(row).get("error_output"),
        addr=row["addr"],
        parent=row["parent"],
        command=_words(row["command"]) if row["command"] else None,
        situation=frozen_values(row),
        conditions={key: value for key, value in values.items() if not isinstance(value, Absent)},
        absences={key: value.reason for key, value in values.items() if isinstance(value, Absent)},
    )
