"""`command_usage`: what a run's command took itself, its children included."""

from __future__ import annotations

import sys
import time
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from typing import TYPE_CHECKING

from inward import Absent, Context
from inward_proc_sensors._following import NO_COMMAND, Memory
from inward_proc_sensors._kernel_files import read_number

if TYPE_CHECKING:
    from psutil import Process

_RELIST_SECONDS = 3  # finding the children reads every process of the machine
_BLOCK_BYTES = 512


class _Usage:
    """The system's account of ended children is exact, but knows the memory only of the largest.

    Samples add the whole tree's memory, the processes that nobody waits for, and Windows.
    """

    def __init__(self, _context: Context) -> None:
        self._before = _of_ended_children()
        self._tree: list[Process] = []
        self._listed_at = -float("inf")
        self.figures = dict[str, float]()

    def sample(self, pid: int) -> None:
        import psutil

        total = defaultdict[str, float](float)
        with suppress(psutil.Error):
            self._relist(psutil.Process(pid))
        for process in self._tree:
            with suppress(psutil.Error), process.oneshot():
                for key, value in _of_a_process(process).items():
                    total[key] += value
        self._keep(total)

    def finish(self) -> None:
        now = _of_ended_children()
        grown = {key: value - self._before.get(key, 0) for key, value in now.items()}
        self._keep(grown | {key: now[key] for key in now.keys() & {"peak_memory_bytes"}})

    def _relist(self, root: Process) -> None:
        """The first time, the command has only just started, and has no children yet."""
        if time.monotonic() > self._listed_at + _RELIST_SECONDS:
            is_first, self._tree = not self._tree, [root, *root.children(recursive=True)]
            self._listed_at = self._listed_at if is_first else time.monotonic()

    def _keep(self, figures: Mapping[str, float]) -> None:
        self.figures |= {k: max(round(v, 2), self.figures.get(k, 0)) for k, v in figures.items()}


def _of_a_process(process: Process) -> dict[str, float]:
    import psutil

    figures = {
        "cpu_seconds": sum(process.cpu_times()[:4]),
        "peak_memory_bytes": process.memory_info().rss,
    }
    with suppress(AttributeError, psutil.AccessDenied):  # macOS does not tell
        counters = process.io_counters()
        figures |= {"read_bytes": counters.read_bytes, "written_bytes": counters.write_bytes}
    return figures


def _of_ended_children() -> dict[str, float]:
    if sys.platform == "win32":
        return {}
    import resource

    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    figures = {"cpu_seconds": used.ru_utime + used.ru_stime}
    # A child begins as a copy of this process, so a peak up to ours says nothing of it.
    # `getrusage` would give as ours that of whoever started us, if it was larger.
    ours = read_number("/proc/self/status", r"VmHWM:\s+# kB")
    if isinstance(ours, Absent) or used.ru_maxrss > ours:
        figures["peak_memory_bytes"] = used.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    if sys.platform == "darwin":  # it counts operations instead of blocks
        return figures
    return figures | {
        "read_bytes": used.ru_inblock * _BLOCK_BYTES,
        "written_bytes": used.ru_oublock * _BLOCK_BYTES,
    }


_usages = Memory(_Usage)


def read(context: Context) -> dict[str, float] | Absent:
    if not (usage := _usages.of(context)):
        return NO_COMMAND
    if context.run and context.run.pid:
        usage.sample(context.run.pid)
    return usage.figures or Absent("the command has not started")


def finish(context: Context) -> dict[str, float] | Absent:
    if not (usage := _usages.of(context, forget=True)):
        return NO_COMMAND
    usage.finish()
    return usage.figures
