"""Work in the background that the caller never waits for."""

import os
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, Generic, TypeVar
from weakref import WeakSet

from inward._support.logs import logger

T = TypeVar("T")


@contextmanager
def signals_held() -> Iterator[None]:
    """Threads that start in this block leave to the main thread the signals that it waits for."""
    if not hasattr(signal, "pthread_sigmask"):
        yield
        return
    held = {signal.SIGINT, signal.SIGQUIT, signal.SIGCHLD}
    before = signal.pthread_sigmask(signal.SIG_BLOCK, held)
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def start_thread(work: Callable[[], object]) -> threading.Thread:
    """Run `work` on a thread that exit does not wait for."""
    thread = threading.Thread(target=work, daemon=True)
    with signals_held():
        thread.start()
    return thread


class Mailbox(Generic[T]):
    """Hands items to `handle`, in order and in batches, on a thread of its own.

    The thread ends after `idle_seconds` without an item. Starting one costs `put` a millisecond.
    """

    def __init__(self, handle: Callable[[list[T]], object], *, idle_seconds: float = 0) -> None:
        self._handle, self.idle_seconds = handle, idle_seconds
        self._reset()
        _mailboxes.add(self)

    def _reset(self) -> None:
        self._changed = threading.Condition()
        self._waiting: list[T] = []
        self._received = self._handled = 0
        self._has_thread = False

    @property
    def backlog(self) -> int:
        """How many items are not handled yet."""
        return self._received - self._handled

    def put(self, item: T) -> None:
        with self._changed:
            self._waiting.append(item)
            self._received += 1
            self._changed.notify_all()
            if not self._has_thread:
                start_thread(self._work)
                self._has_thread = True

    def wait(self, seconds: float | None = None) -> bool:
        """Wait for what was put so far. Says whether that was handled in time."""
        with self._changed:
            received = self._received
            return self._changed.wait_for(lambda: self._handled >= received, seconds)

    def close(self) -> None:
        """Wait for what was put, and let the thread end."""
        with self._changed:
            self.idle_seconds = 0
            self._changed.notify_all()
        self.wait()

    def _work(self) -> None:
        while batch := self._next_batch():
            try:
                self._handle(batch)
            except Exception:  # noqa: BLE001 - or everyone who waits would hang
                logger().exception("Work in the background failed")
            with self._changed:
                self._handled += len(batch)
                self._changed.notify_all()

    def _next_batch(self) -> list[T]:
        with self._changed:
            if not self._waiting:
                self._changed.wait(self.idle_seconds)
            batch, self._waiting = self._waiting, []
            self._has_thread = bool(batch)
            return batch


def _forget_after_fork() -> None:
    """A forked child has none of the threads, and their work is the parent's."""
    for mailbox in _mailboxes:
        mailbox._reset()


_mailboxes: "WeakSet[Mailbox[Any]]" = WeakSet()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_after_fork)
