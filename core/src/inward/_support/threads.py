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
    """Hands items to `handle`, in order and in batches, on a thread that ends when it is idle."""

    def __init__(self, handle: Callable[[list[T]], object]) -> None:
        self._handle = handle
        self._reset()
        _mailboxes.add(self)

    def _reset(self) -> None:
        self._changed = threading.Condition()
        self._waiting: list[T] = []
        self._received = self._handled = 0

    @property
    def backlog(self) -> int:
        """How many items are not handled yet."""
        return self._received - self._handled

    def put(self, item: T) -> None:
        with self._changed:
            is_idle = not self.backlog
            self._waiting.append(item)
            self._received += 1
        if is_idle:
            start_thread(self._work)

    def wait(self, seconds: float | None = None) -> bool:
        """Wait for what was put so far. Says whether that was handled in time."""
        with self._changed:
            received = self._received
            return self._changed.wait_for(lambda: self._handled >= received, seconds)

    def _work(self) -> None:
        while True:
            with self._changed:
                batch, self._waiting = self._waiting, []
            try:
                self._handle(batch)
            except Exception:  # noqa: BLE001 - or everyone who waits would hang
                logger().exception("Work in the background failed")
            with self._changed:
                self._handled += len(batch)
                self._changed.notify_all()
                if not self.backlog:
                    return


def _forget_after_fork() -> None:
    """A forked child has none of the threads, and their work is the parent's."""
    for mailbox in _mailboxes:
        mailbox._reset()


_mailboxes: "WeakSet[Mailbox[Any]]" = WeakSet()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_after_fork)
