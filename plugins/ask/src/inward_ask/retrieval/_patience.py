"""Runs a plugin's long work, and leaves it behind if it stops reporting."""

import threading
from collections.abc import Callable, Hashable
from concurrent.futures import Future
from functools import partial
from queue import Empty, SimpleQueue
from typing import TypeVar

import inward

T = TypeVar("T")

SILENT_SECONDS = 30.0
_stuck: dict[Hashable, threading.Thread] = {}


def patiently(
    name: Hashable, work: Callable[[inward.Progress], T], progress: inward.Progress
) -> Future[T]:
    """How the work ended. Only what `progress` raises is raised here, and that stops the work."""
    outcome, abandoned = Future[T](), threading.Event()
    reports = SimpleQueue[Callable[[], None] | None]()

    def report(label: str, done: int = 0, total: int | None = None, *, unit: str = "") -> None:
        if abandoned.is_set():
            raise SystemExit
        reports.put(partial(progress, label, done, total, unit=unit))

    def run() -> None:
        try:
            outcome.set_result(work(report))
        except BaseException as error:  # noqa: BLE001 - sys.exit() is a plugin's failure too
            outcome.set_exception(error)
        reports.put(None)

    if name in _stuck and _stuck[name].is_alive():
        return _failure("it is still stuck in an earlier call")
    (thread := threading.Thread(target=run, daemon=True)).start()
    try:
        while pass_on := reports.get(timeout=SILENT_SECONDS):
            pass_on()
    except Empty:
        _stuck[name] = thread
        return _failure(f"it reported nothing for {SILENT_SECONDS:g} s")
    finally:
        if not outcome.done():
            abandoned.set()
    return outcome


def described(error: BaseException) -> str:
    if isinstance(error, inward.InwardError):
        return f"{error.message} {error.recovery}"
    return f"{type(error).__name__}: {error}"


def _failure(reason: str) -> Future[T]:
    (outcome := Future[T]()).set_exception(TimeoutError(reason))
    return outcome
