"""`busiest_others`: who else took the processors while the machine stalled, by program name."""

import os
import time
from collections import defaultdict
from contextlib import suppress
from heapq import nlargest

from inward import Absent, Context
from inward_proc_sensors import _sensors
from inward_proc_sensors._following import NO_COMMAND, Memory

_TELLING_SHARE = 0.2  # of the time
_SCAN_SECONDS = 10  # a scan reads every process of the machine
_NAMED = 5
_LEAST_SECONDS = 0.05


class _Others:
    """Nothing is scanned until the machine stalls."""

    def __init__(self, context: Context) -> None:
        self._began = time.time()
        self._last = time.monotonic(), _stalled_seconds(context)
        self._scanned_at: float | None = None
        self._seen = dict[tuple[int, float], float]()
        self._seconds = defaultdict[str, float](float)

    def sample(self, context: Context, *, is_last: bool = False) -> dict[str, float] | Absent:
        (then, before), now = self._last, time.monotonic()
        self._last = now, (stalled := _stalled_seconds(context))
        is_stalled = (
            _is_crowded()
            if stalled is None
            else stalled - (before or 0) > _TELLING_SHARE * max(now - then, 0.5)
        )
        if self._scanned_at is None:
            is_due = is_stalled
        else:
            is_due = is_last or (is_stalled and now - self._scanned_at > _SCAN_SECONDS)
        if is_due:
            self._scan()
            self._scanned_at = now
        if self._scanned_at is None:
            return Absent("the machine did not stall")
        busiest = nlargest(_NAMED, self._seconds.items(), key=lambda item: item[1])
        named = {name: round(seconds, 2) for name, seconds in busiest if seconds >= _LEAST_SECONDS}
        return named or Absent("no other process that can be seen was busy")

    def _scan(self) -> None:
        import psutil

        own = {os.getpid(), *(child.pid for child in psutil.Process().children(recursive=True))}
        earlier, self._seen = self._seen, {}
        for process in psutil.process_iter():
            with suppress(psutil.Error), process.oneshot():
                key, used = (process.pid, process.create_time()), sum(process.cpu_times()[:2])
                self._seen[key] = used
                grown = used - earlier.get(key, 0 if key[1] > self._began else used)
                if grown > 0 and process.pid not in own:
                    self._seconds[process.name()] += grown


def _stalled_seconds(context: Context) -> float | None:
    stalls = _sensors.cpu_stall, _sensors.memory_stall, _sensors.io_stall
    known = [seconds for stall in stalls if not isinstance(seconds := stall(context), Absent)]
    return sum(known) if known else None


def _is_crowded() -> bool:
    """Where the system counts no stalls."""
    import psutil

    return psutil.getloadavg()[0] > (psutil.cpu_count() or 1)


_others = Memory(_Others)


def read(context: Context) -> dict[str, float] | Absent:
    return others.sample(context) if (others := _others.of(context)) else NO_COMMAND


def finish(context: Context) -> dict[str, float] | Absent:
    others = _others.of(context, forget=True)
    return others.sample(context, is_last=True) if others else NO_COMMAND
