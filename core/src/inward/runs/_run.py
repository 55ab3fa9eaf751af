"""A run, as a context manager."""

from __future__ import annotations

import json
import signal
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from datetime import datetime
from types import TracebackType
from typing import Any, Self

from attrs import evolve

from inward._errors import InwardError, UsageError
from inward._kernel import Kernel
from inward._support.run_ids import RUN_ID, new_run_id
from inward._support.text import one_line, timestamp
from inward._values import Absent
from inward.runs._database import lock_path, reading, select, transaction
from inward.runs._ledger import find_row, get_run, is_alive, observe
from inward.runs._situation import IN_PROGRESS, current_run_id, enclosing_run, with_live_values
from inward.runs._usage import prompt_tokens
from inward.status import Situation, Status, render


class Run:
    """Records a piece of work, and the conditions that it happened under.

    A run that is entered inside another is its child. Sensors are read at the start and the end,
    and every `sample_seconds` between if that is given. A broken ledger never fails the work:
    it leaves its reason in `error`. `neighbours` are counted unless the host knows better.
    With the `run_id` of an earlier run, such as a parked one, it goes on with that record.
    """

    def __init__(
        self,
        kernel: Kernel,
        name: str = "run",
        *,
        run_id: str | None = None,
        situation: Situation | None = None,
        resident: bool = False,
        background: bool = False,
        command: Sequence[str] | None = None,
        neighbours: int | None = None,
        sample_seconds: float | None = None,
    ) -> None:
        from inward.conditions._recorder import Recorder

        if run_id is not None and not RUN_ID.fullmatch(run_id):
            raise UsageError(f"{run_id!r} is no run's id.", recovery="Use run_ and 12 hex digits.")
        self.id = run_id or new_run_id()
        self.recorded = False
        self.error: InwardError | None = None
        self.exit_code: int | None = None
        """Set this to record a failure without raising. By default an exception counts as 1."""

        self._kernel = kernel
        self._situation = situation or Situation()
        self._neighbours = neighbours
        self._sample_seconds = sample_seconds
        self._recorder = Recorder(kernel, self.id)
        self._cleanup, self._is_parking = ExitStack(), False
        self._row = {
            "id": self.id,
            "name": one_line(name),
            "addr": one_line(self._situation.addr),
            "resident": resident,
            "background": background,
            "command": json.dumps(list(command)) if command else None,
        }

    def __enter__(self) -> Self:
        with self._tolerating():
            self._start()
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        if self.exit_code is None:
            self.exit_code = _exit_code(error)
        with self._tolerating():
            self._cleanup.close()

    def observe(self, usage: object, *, window: int | None = None) -> None:
        """Record one call to a model: a count of prompt tokens, or the response itself.

        `window` is for a host that learns it only from the call.
        """
        count, known = prompt_tokens(usage), self._situation
        self._situation = evolve(known, prompt_tokens=count, ctx_limit=known.ctx_limit or window)
        if self.recorded:
            with self._tolerating():
                observe(self._kernel, self.id, count, window=window)

    def status(self, *, now: datetime | None = None, **live: Any) -> Status:
        """The status. `now` is kept until the host supplies another time.

        The host may give any live value of `Situation` itself, such as `children=`.
        """
        self._situation = evolve(self._situation, now=now or self._situation.now)
        known = with_live_values(self._kernel, self._situation, self.id if self.recorded else None)
        return render(self._kernel, evolve(known, **live))

    def park(self) -> None:
        """Let the end of the `with` block leave the run `parked`, to be resumed by its id."""
        self._is_parking = True

    @property
    def environment(self) -> dict[str, str]:
        """The variables that make another process a part of this run."""
        return {
            "INWARD_HOME": str(self._kernel.home),
            "INWARD_RUN": self.id if self.recorded else "",
        }

    def _start(self) -> None:
        from inward.storage import locked

        self._cleanup.enter_context(locked(lock_path(self._kernel.home, self.id)))
        if select(self._kernel.home, "SELECT 1 FROM runs WHERE id = ?", self.id):
            self._resume()
        else:
            self._insert()
        self.recorded = True
        self._cleanup.callback(self._finish)
        self._cleanup.callback(enclosing_run.set, enclosing_run.get())
        enclosing_run.set(self.id)
        if self._sample_seconds:
            self._cleanup.enter_context(self._sampling(self._sample_seconds))

    def _insert(self) -> None:
        started_at = timestamp(self._kernel.now())
        self._recorder.start()
        with transaction(self._kernel.home) as database:
            others = [row["id"] for row in database.execute(IN_PROGRESS)]
            lost = [other for other in others if not is_alive(self._kernel, other)]
            for other in lost:  # or every later status would try their locks again
                database.execute("UPDATE runs SET state = 'lost' WHERE id = ?", (other,))
                lock_path(self._kernel.home, other).unlink(missing_ok=True)
            counted = len(others) - len(lost)
            row = self._row | self._conditions()
            row |= {
                "parent": parent if (parent := current_run_id()) in others else None,
                "situation": self._frozen_values(),
                "neighbours": counted if self._neighbours is None else self._neighbours,
                "ctx_limit": self._situation.ctx_limit,
                "started_at": started_at,
            }
            columns, values = ", ".join(row), ", ".join(f":{column}" for column in row)
            database.execute(f"INSERT INTO runs ({columns}) VALUES ({values})", row)  # noqa: S608

    def _resume(self) -> None:
        earlier = get_run(self._kernel, self.id)
        self._recorder.resume(earlier.conditions, earlier.started_at)
        self._save(state="running", ended_at=None, exit_code=None, situation=self._frozen_values())

    def _frozen_values(self) -> str:
        from inward.storage import to_data

        return json.dumps(to_data(self._situation))

    def _finish(self) -> None:
        if self._is_parking:
            self._recorder.sample()
            self._save(state="parked", ended_at=timestamp(self._kernel.now()))
            return
        row = find_row(self._kernel, self.id)
        self._recorder.finish(peak_prompt_tokens=row["peak_prompt_tokens"], window=row["ctx_limit"])
        self._save(
            state="failed" if self.exit_code else "succeeded",
            exit_code=self.exit_code,
            ended_at=timestamp(self._kernel.now()),
        )

    @contextmanager
    def _sampling(self, seconds: float) -> Iterator[None]:
        stop = threading.Event()

        def sample() -> None:
            if hasattr(signal, "pthread_sigmask"):  # the main thread may be waiting for these
                signal.pthread_sigmask(
                    signal.SIG_BLOCK, {signal.SIGINT, signal.SIGQUIT, signal.SIGCHLD}
                )
            while not stop.wait(seconds):
                if self._recorder.sample():  # saved at once, so that a killed run keeps its peaks
                    with self._tolerating():
                        self._save()

        sampler = threading.Thread(target=sample, daemon=True)
        sampler.start()
        try:
            yield
        finally:
            stop.set()
            sampler.join()

    def _conditions(self) -> dict[str, str]:
        values = self._recorder.values
        absences = {key: v.reason for key, v in values.items() if isinstance(v, Absent)}
        return {
            "conditions": json.dumps(values | dict.fromkeys(absences)),
            "absences": json.dumps(absences),
        }

    def _save(self, **columns: object) -> None:
        columns |= self._conditions()
        assignments = ", ".join(f"{column} = :{column}" for column in columns)
        with transaction(self._kernel.home) as database:
            query = f"UPDATE runs SET {assignments} WHERE id = :id"  # noqa: S608
            database.execute(query, columns | {"id": self.id})

    @contextmanager
    def _tolerating(self) -> Iterator[None]:
        from inward.storage import explaining_os_errors

        try:
            with explaining_os_errors("record the run"), reading(self.id):
                yield
        except InwardError as error:
            self.error = error


def _exit_code(error: BaseException | None) -> int:
    if isinstance(error, SystemExit):
        return error.code if isinstance(error.code, int) else int(error.code is not None)
    return 130 if isinstance(error, KeyboardInterrupt) else int(error is not None)
