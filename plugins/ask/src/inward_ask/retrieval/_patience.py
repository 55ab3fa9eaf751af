"""Runs a plugin's long work, and leaves it behind if it stops reporting."""

import threading
from collections.abc import Callable, Hashable
from concurrent.futures import Future
from queue import Empty, SimpleQueue
from typing import Generic, TypeVar

import inward

T = TypeVar("T")

SILENT_SECONDS = 30.0
_stuck: dict[Hashable, threading.Thread] = {}


class Patient(Generic[T]):
    """Work that begins at once, on a thread of its own."""

    def __init__(self, name: Hashable, work: Callable[[inward.Progress], T]) -> None:
        self._name, self._outcome, self._abandoned = name, Future[T](), threading.Event()
        self._reports = SimpleQueue[Callable[[inward.Progress], None] | None]()
        self._thread = threading.Thread(target=self._run, args=[work], daemon=True)
        if name in _stuck and _stuck[name].is_alive():
            self._outcome = _failure("it is still stuck in an earlier call")
            self._reports.put(None)
        else:
            self._thread.start()

    def outcome(self, progress: inward.Progress) -> Future[T]:
        """How it ended. Only what `progress` raises is raised here, and that stops the work."""
        try:
            while pass_on := self._reports.get(timeout=SILENT_SECONDS):
                pass_on(progress)
        except Empty:
            _stuck[self._name] = self._thread
            return _failure(f"it reported nothing for {SILENT_SECONDS:g} s")
        finally:
            self._abandoned.set()
        return self._outcome

    def _run(self, work: Callable[[inward.Progress], T]) -> None:
        try:
            self._outcome.set_result(work(self._report))
        except BaseException as error:  # noqa: BLE001 - sys.exit() is a plugin's failure too
            self._outcome.set_exception(error)
        self._reports.put(None)

    def _report(
        self, label: str, done: int = 0, total: int | None = None, *, unit: str = ""
    ) -> None:
        if self._abandoned.is_set() and not self._outcome.done():
            raise SystemExit
        self._reports.put(lambda progress: progress(label, done, total, unit=unit))


def patiently(
    name: Hashable, work: Callable[[inward.Progress], T], progress: inward.Progress
) -> Future[T]:
    return Patient(name, work).outcome(progress)


def described(error: BaseException) -> str:
    if isinstance(error, inward.InwardError):
        return f"{error.message} {error.recovery}"
    return f"{type(error).__name__}: {error}"


def _failure(reason: str) -> Future[T]:
    (outcome := Future[T]()).set_exception(TimeoutError(reason))
    return outcome
