"""A run, as a context manager."""

from __future__ import annotations

import json
import os
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from datetime import datetime
from functools import partial
from types import TracebackType
from typing import Any, Self

from attrs import evolve, frozen

from inward._errors import InwardError, UsageError
from inward._kernel import Kernel
from inward._support.logs import logger
from inward._support.run_ids import RUN_ID, enclosing_run, new_run_id
from inward._support.text import one_line
from inward._support.threads import start_thread
from inward.runs._calls import Call, store_calls, without_text
from inward.runs._database import lock_path, reading
from inward.runs._deferred import DeferredWrites
from inward.runs._entry import Entry
from inward.runs._reporting import calls_of, is_repeated
from inward.runs._situation import with_live_values
from inward.runs._usage import read_usage
from inward.status import Situation, Status, render
from inward.storage import explaining_os_errors, locked


@frozen
class Settings:
    """The `[runs]` table."""

    sampling: bool = True
    keep_text: bool = False


class Run:
    """Records a piece of work: its calls, and the conditions that it happened under.

    A run that is entered inside another is its child. Sensors are read at the start and the end,
    and every `sample_seconds` between if that is given; with `sampling=False`, never. Prompts and
    answers are stored only with `keep_text`. Both default to the table `[runs]` of the config.

    A broken ledger never fails the work: it leaves its reason in `error`. `neighbours` are counted
    unless the host knows better. With the `run_id` of an earlier run, such as a parked one, it
    goes on with that record. `parent` is the id of the run that it is a child of, for work that is
    done on behalf of another process.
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
        sampling: bool | None = None,
        keep_text: bool | None = None,
        parent: str | None = None,
    ) -> None:
        if run_id is not None and not RUN_ID.fullmatch(run_id):
            raise UsageError(f"{run_id!r} is no run's id.", recovery="Use run_ and 12 hex digits.")
        self.id = run_id or new_run_id()
        self.recorded = False
        self.error: InwardError | None = None
        self.exit_code: int | None = None
        """Set this to record a failure without raising. By default an exception counts as 1."""
        self.error_output: str | None = None
        """Set this to what a command wrote last. It is stored if the run fails, and keeps text."""

        settings = Settings()
        with self._tolerating():
            settings = kernel.settings("runs", Settings)
        sampling = settings.sampling if sampling is None else sampling
        self.keeps_text = settings.keep_text if keep_text is None else keep_text

        self._kernel = kernel
        self._situation = situation or Situation()
        self._neighbours = neighbours
        self._sample_seconds = sample_seconds if sampling else None
        self._cleanup, self._is_parking, self._is_open = ExitStack(), False, False
        self._writes = DeferredWrites(kernel.home, self.id, self._fail)
        columns = {
            "id": self.id,
            "name": one_line(name),
            "addr": one_line(self._situation.addr),
            "resident": resident,
            "background": background,
            "command": json.dumps(list(command)) if command else None,
            "keeps_text": self.keeps_text,
            "parent": parent,
        }
        self._entry = Entry(
            kernel, columns, sampling=sampling, pid=None if command else os.getpid()
        )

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

    def observe(
        self,
        usage: object,
        *,
        window: int | None = None,
        name: str | None = None,
        seconds: float | None = None,
        prompt: str | None = None,
        answer: str | None = None,
    ) -> None:
        """Record a call to a model that has just ended: its response, or its prompt's tokens.

        `window` is for a host that learns it only from the call. `name` defaults to the response's
        model. Raises `UsageError` if `usage` has no counts.
        """
        report = read_usage(usage)
        now, text = self._kernel.now(), {"prompt": prompt, "answer": answer}
        calls = calls_of(report, now, name=name, seconds=seconds, **text)
        with self._tolerating():
            if self._is_open and is_repeated(self._kernel, self.id, report):
                calls = []
        self.record(*calls, window=window or report.window)

    @contextmanager
    def tool(self, name: str) -> Iterator[None]:
        """Record the block as a call to a tool, with its time and the class of any exception."""
        at, started, failure = self._kernel.now(), time.perf_counter(), None
        try:
            yield
        except BaseException as error:
            failure = type(error).__name__
            raise
        finally:
            seconds = round(time.perf_counter() - started, 6)
            self.record(Call(at=at, kind="tool", name=name, seconds=seconds, error=failure))

    def record(self, *calls: Call, window: int | None = None) -> None:
        """Record calls as they are given, from any thread. It does not wait for the disk."""
        known = self._situation
        prompts = [call.prompt_tokens for call in calls if call.prompt_tokens is not None]
        self._situation = evolve(
            known,
            prompt_tokens=prompts[-1] if prompts else known.prompt_tokens,
            ctx_limit=known.ctx_limit or window,
        )
        if not self._is_open:
            return
        kept = calls if self.keeps_text else tuple(map(without_text, calls))
        self._writes.add(partial(store_calls, self.id, kept, window))
        for call in kept:
            self._kernel.notify("run.call", call, run_id=self.id)

    def follow(self, pid: int) -> None:
        """Name the process that does the work of a run with a `command`, for `context.run.pid`."""
        if self._is_open:
            with self._tolerating():
                self._entry.follow(pid)

    def status(self, *, now: datetime | None = None, **live: Any) -> Status:
        """The status. `now` is kept until the host supplies another time.

        The host may give any live value of `Situation` itself, such as `children=`.
        """
        self._situation = evolve(self._situation, now=now or self._situation.now)
        self._writes.wait()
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
        self._cleanup.enter_context(locked(lock_path(self._kernel.home, self.id)))
        self._entry.open(self._situation, self._neighbours)
        self.recorded = self._is_open = True
        self._cleanup.callback(self._finish)
        self._cleanup.callback(enclosing_run.set, enclosing_run.get())
        enclosing_run.set(self.id)
        if self._sample_seconds:
            self._cleanup.enter_context(self._sampling(self._sample_seconds))

    def _finish(self) -> None:
        self._is_open = False
        self._writes.close()
        if self._is_parking:
            self._entry.park()
        else:
            is_kept = self.keeps_text and self.exit_code
            self._entry.close(self.exit_code, self.error_output if is_kept else None)

    @contextmanager
    def _sampling(self, seconds: float) -> Iterator[None]:
        stop = threading.Event()

        def sample() -> None:
            while not stop.wait(seconds):
                with self._tolerating():
                    self._entry.sample()

        sampler = start_thread(sample)
        try:
            yield
        finally:
            stop.set()
            sampler.join()

    @contextmanager
    def _tolerating(self) -> Iterator[None]:
        try:
            with explaining_os_errors("record the run"), reading(self.id):
                yield
        except InwardError as error:
            self._fail(error)

    def _fail(self, error: InwardError) -> None:
        logger().warning("The record of %s is incomplete: %s", self.id, error.message)
        self.error = error


def _exit_code(error: BaseException | None) -> int:
    if isinstance(error, SystemExit):
        return error.code if isinstance(error.code, int) else int(error.code is not None)
    return 130 if isinstance(error, KeyboardInterrupt) else int(error is not None)
