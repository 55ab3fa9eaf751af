"""Runs other people's code so that it can raise, exit, print or hang at its own cost."""

import io
import threading
import time
from collections.abc import Callable, Collection, Hashable, Mapping
from typing import Any, Generic, NamedTuple, TypeVar

from inward._errors import describe

K = TypeVar("K", bound=Hashable)

_TRIAL_SECONDS, _MAX_SLOWDOWN = 0.03, 30


class Outcome(NamedTuple):
    """How a call ended. `value` counts only if there is no `error`."""

    value: Any = None
    error: str | None = None
    printed: str = ""
    seconds: float = 0.0


class _Call(threading.Thread):
    def __init__(self, function: Callable[[], object]) -> None:
        super().__init__(daemon=True)  # so that exit never waits for it
        self._function = function
        self.printed = ""
        self.outcome: Outcome | None = None
        self.slowdown = 1.0  # by which it has put off the deadline of calls of its own

    def run(self) -> None:
        started = time.perf_counter()
        value = failure = None
        try:
            value = self._function()
        except BaseException as error:  # noqa: BLE001 - sys.exit() is a plugin's failure too
            failure = describe(error)
        self.outcome = Outcome(value, failure, self.printed, time.perf_counter() - started)


class Guard(Generic[K]):
    """Makes calls side by side under one deadline, and remembers those that never came back."""

    def __init__(self) -> None:
        self._overdue: dict[K, _Call] = {}

    def run(self, functions: Mapping[K, Callable[[], object]], seconds: float) -> dict[K, Outcome]:
        """Call each function, unless its last call is still stuck: that would leak a thread.

        On a busy machine the deadline is longer, by as much as this process is slowed.
        """
        started = time.monotonic()
        outcomes = dict.fromkeys(functions, Outcome(error="still stuck in an earlier call"))
        calls = {key: _Call(f) for key, f in functions.items() if not self._is_stuck(key)}
        for call in calls.values():
            call.start()
        if not _joined(calls.values(), until=started + seconds):
            factor = max(slowdown(), *(call.slowdown for call in calls.values()))
            if isinstance(caller := threading.current_thread(), _Call):
                caller.slowdown = max(caller.slowdown, factor)  # or its own would come first
            _joined(calls.values(), until=started + seconds * factor)
        for key, call in calls.items():
            if call.outcome is None:
                self._overdue[key] = call
            late = Outcome(error=f"no answer within {seconds:g} s", seconds=seconds)
            outcomes[key] = call.outcome or late
        return outcomes

    def _is_stuck(self, key: K) -> bool:
        return key in self._overdue and self._overdue[key].outcome is None


def _joined(calls: Collection[_Call], *, until: float) -> bool:
    for call in calls:
        call.join(max(0, until - time.monotonic()))
    return all(call.outcome for call in calls)


def slowdown() -> float:
    """How many times longer work takes now than on an idle machine, by a moment of trying."""
    started, used = time.monotonic(), time.process_time()
    while time.process_time() - used < _TRIAL_SECONDS:
        if time.monotonic() - started > _TRIAL_SECONDS * _MAX_SLOWDOWN:
            break
    return max(1.0, (time.monotonic() - started) / _TRIAL_SECONDS)


def any_call_is_stuck() -> bool:
    """Whether a guarded call is still running somewhere in this process."""
    return any(isinstance(t, _Call) and t.outcome is None for t in threading.enumerate())


class StrayOutput(io.TextIOWrapper):
    """A stream that charges each guarded call with what it prints. The rest is passed on."""

    def __init__(self, descriptor: int, *, errors: str) -> None:
        raw = open(descriptor, "wb", buffering=0, closefd=False)  # noqa: SIM115
        super().__init__(raw, errors=errors, write_through=True)

    def write(self, text: str) -> int:
        call = threading.current_thread()
        if not isinstance(call, _Call):
            return super().write(text)
        call.printed = (call.printed + text)[:80]
        return len(text)
