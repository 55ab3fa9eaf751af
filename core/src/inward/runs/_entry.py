"""One live run's entry in the ledger: how it is opened, kept up to date and closed."""

from __future__ import annotations

import json
import threading
from typing import Any

from inward._kernel import Kernel
from inward._support.run_ids import current_run_id
from inward._support.text import precise_timestamp
from inward._values import Absent
from inward.conditions import Sample
from inward.conditions._recorder import Recorder
from inward.runs._database import lock_path, select, transaction
from inward.runs._deferred import marker_path
from inward.runs._ledger import get_run
from inward.runs._rows import find_row, is_alive
from inward.runs._samples import read_samples, store_samples
from inward.runs._situation import IN_PROGRESS
from inward.status import Situation
from inward.storage import to_data


class Entry:
    """Every method may raise for a broken ledger. `columns` are those that never change."""

    def __init__(
        self, kernel: Kernel, columns: dict[str, Any], *, sampling: bool, pid: int | None
    ) -> None:
        self._kernel, self._columns, self._id = kernel, columns, columns["id"]
        self._recorder = Recorder(kernel, self._id, sampling=sampling, pid=pid)
        self._lock = threading.Lock()  # the sampler has a thread of its own
        self._earlier_warnings: list[str] = []
        self._stored_samples: list[Sample] = []

    def open(self, situation: Situation, neighbours: int | None) -> None:
        """Begin the record, or go on with one that has this id."""
        frozen = json.dumps(to_data(situation))
        if select(self._kernel.home, "SELECT 1 FROM runs WHERE id = ?", self._id):
            self._resume(frozen)
        else:
            self._insert({"situation": frozen, "ctx_limit": situation.ctx_limit}, neighbours)
        self._tell("run.started")

    def sample(self) -> None:
        """What has moved is saved at once, so that a killed run keeps its peaks."""
        with self._lock:
            before, series = self._conditions(), self._recorder.series
            if self._take_sample() and (series.is_settled or self._conditions() != before):
                self._save()

    def follow(self, pid: int) -> None:
        with self._lock:
            before = self._conditions()
            self._recorder.follow(pid)
            if self._conditions() != before:
                self._save()

    def park(self) -> None:
        self._take_sample()
        self._end(state="parked")

    def close(self, exit_code: int | None, error_output: str | None) -> None:
        self._take_sample()
        row = find_row(self._kernel, self._id)
        self._recorder.finish(peak_prompt_tokens=row["peak_prompt_tokens"], window=row["ctx_limit"])
        state = "failed" if exit_code else "succeeded"
        self._end(state=state, exit_code=exit_code, error_output=error_output)

    def _insert(self, columns: dict[str, Any], neighbours: int | None) -> None:
        started_at = precise_timestamp(self._kernel.now())
        self._recorder.start()
        with transaction(self._kernel.home) as database:
            others = [row["id"] for row in database.execute(IN_PROGRESS)]
            lost = [other for other in others if not is_alive(self._kernel, other)]
            for other in lost:  # or every later status would try their locks again
                database.execute("UPDATE runs SET state = 'lost' WHERE id = ?", (other,))
                lock_path(self._kernel.home, other).unlink(missing_ok=True)
                marker_path(self._kernel.home, other).unlink(missing_ok=True)
            row = self._columns | columns | self._conditions()
            parent = current_run_id() if row["parent"] is None else row["parent"]
            row |= {
                "parent": parent if parent in others else None,
                "neighbours": len(others) - len(lost) if neighbours is None else neighbours,
                "started_at": started_at,
            }
            names, values = ", ".join(row), ", ".join(f":{name}" for name in row)
            database.execute(f"INSERT INTO runs ({names}) VALUES ({values})", row)  # noqa: S608

    def _resume(self, situation: str) -> None:
        earlier = get_run(self._kernel, self._id, details=False)
        self._earlier_warnings = list(earlier.warnings)
        self._stored_samples = read_samples(self._kernel.home, self._id)
        self._recorder.resume(earlier.conditions, earlier.started_at, self._stored_samples)
        self._save(
            state="running",
            ended_at=None,
            exit_code=None,
            situation=situation,
            keeps_text=self._columns["keeps_text"],
        )

    def _take_sample(self) -> bool:
        if sample := self._recorder.sample():
            self._kernel.notify("run.sample", sample, run_id=self._id)
        return sample is not None

    def _end(self, **columns: object) -> None:
        self._save(ended_at=precise_timestamp(self._kernel.now()), **columns)
        self._tell("run.ended")

    def _tell(self, kind: str) -> None:
        self._kernel.notify(kind, get_run(self._kernel, self._id, details=False), run_id=self._id)

    def _conditions(self) -> dict[str, str]:
        values = self._recorder.values
        warnings = [*self._earlier_warnings, *self._recorder.warnings.values()]
        absences = {key: v.reason for key, v in values.items() if isinstance(v, Absent)}
        return {
            "conditions": json.dumps(values | dict.fromkeys(absences)),
            "absences": json.dumps(absences),
            "warnings": json.dumps(list(dict.fromkeys(warnings))),
        }

    def _save(self, **columns: object) -> None:
        columns |= self._conditions()
        assignments = ", ".join(f"{column} = :{column}" for column in columns)
        samples = list(self._recorder.series.samples)
        with transaction(self._kernel.home) as database:
            query = f"UPDATE runs SET {assignments} WHERE id = :id"  # noqa: S608
            database.execute(query, columns | {"id": self._id})
            store_samples(database, self._id, samples, self._stored_samples)
        self._stored_samples = samples
