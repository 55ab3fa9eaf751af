"""A queue for something that only a few threads may use at once."""

import threading
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_POLL_SECONDS = 0.05


class GaveUpError(Exception):
    """The caller's `should_stop` said yes while it waited."""


def never() -> bool:
    return False


def wait(condition: threading.Condition, should_stop: Callable[[], bool]) -> None:
    """Wait for a change, or a moment."""
    if should_stop():
        raise GaveUpError
    condition.wait(_POLL_SECONDS)


class Turns:
    """Serves threads in their order of arrival.

    A thread that has a turn gets another at once, since it would wait for itself.
    """

    def __init__(self, count: int) -> None:
        self.count = count
        self._changed = threading.Condition()
        self._holders: list[int] = []
        self._waiting = deque[int]()

    @contextmanager
    def take(self, should_stop: Callable[[], bool] = never) -> Iterator[bool]:
        """Hold a turn. Gives whether it had to be waited for, or raises `GaveUpError`."""
        thread, has_waited = threading.get_ident(), False
        with self._changed:
            self._waiting.append(thread)
            try:
                while not self._is_due(thread):
                    wait(self._changed, should_stop)
                    has_waited = True
            finally:
                self._waiting.remove(thread)
                self._changed.notify_all()
            self._holders.append(thread)
        try:
            yield has_waited
        finally:
            with self._changed:
                self._holders.remove(thread)
                self._changed.notify_all()

    def _is_due(self, thread: int) -> bool:
        is_next = self._waiting[0] == thread and len(self._holders) < self.count
        return is_next or thread in self._holders
