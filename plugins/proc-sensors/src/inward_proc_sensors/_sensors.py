"""The sensors."""

from collections.abc import Iterable
from functools import partial

from inward import Absent, Context
from inward_proc_sensors import _cgroups as cgroups
from inward_proc_sensors._kernel_files import meminfo_kb, read_number, read_text, root_of


def load_average(context: Context) -> float | Absent:
    return read_number(f"{root_of(context)}/proc/loadavg", "# ")


def available_memory(context: Context) -> float | Absent:
    return meminfo_kb(root_of(context), "MemAvailable")


def usable_memory(context: Context) -> float | Absent:
    return cgroups.memory(root_of(context)).usable


def usable_cpus(context: Context) -> float | Absent | None:
    root = root_of(context)
    if not cgroups.hierarchy(root, "cpu").folders and isinstance(load_average(context), Absent):
        return Absent("without /proc, a quota cannot be seen")
    return cgroups.usable_cpus(root)


def memory_limit(context: Context) -> float | Absent:
    limit = cgroups.memory_limit_kb(root_of(context))
    return Absent("no cgroup limits memory") if limit is None else limit


def cpu_limit(context: Context) -> float | Absent:
    quota = cgroups.cpu_quota(root_of(context))
    return round(quota[0], 3) if quota else Absent("no cgroup limits processors")


def throttled_seconds(context: Context) -> float | Absent:
    """The time is counted at the cgroup whose quota ran out."""
    folders, is_v2 = cgroups.hierarchy(root := root_of(context), "cpu")
    places = [quota[1]] if (quota := cgroups.cpu_quota(root)) else folders
    key, per_second = ("throttled_usec", 1e6) if is_v2 else ("throttled_time", 1e9)
    return _seconds(_first((f"{place}/cpu.stat" for place in places), f"{key} #"), per_second)


def oom_kills(context: Context) -> float | Absent:
    folders, is_v2 = cgroups.hierarchy(root := root_of(context), "memory")
    # Version 1 counts no kill in a cgroup below, so at its top the host's counter is the true one.
    own = folders if is_v2 else [f for f in folders[:1] if not _is_v1_top(f)]
    files = [f"{folder}/memory.{'events' if is_v2 else 'oom_control'}" for folder in own]
    return _first([*files, f"{root}/proc/vmstat"], "oom_kill #")


def _is_v1_top(folder: str) -> bool:
    return isinstance(read_text(f"{folder}/release_agent"), str)


def _pressure(resource: str, pattern: str, context: Context) -> float | Absent:
    """A stall figure of our own cgroup, or where that keeps none, of the host."""
    own = cgroups.hierarchy(root := root_of(context), None).folders[:1]
    files = [
        *(f"{folder}/{resource}.pressure" for folder in own),
        f"{root}/proc/pressure/{resource}",
    ]
    return _first(files, pattern)


def _stall_seconds(resource: str, context: Context) -> float | Absent:
    return _seconds(_pressure(resource, "some .*total=#", context), 1e6)


def _first(files: Iterable[str], pattern: str) -> float | Absent:
    found: float | Absent = Absent("no cgroup can be seen")
    for file in files:
        if not isinstance(found := read_number(file, pattern), Absent):
            break
    return found


def _seconds(ticks: float | Absent, per_second: float) -> float | Absent:
    """To a tenth, since a run's record is written whenever a reading moves."""
    return ticks if isinstance(ticks, Absent) else round(ticks / per_second, 1)


cpu_pressure = partial(_pressure, "cpu", "some avg10=#")
memory_pressure = partial(_pressure, "memory", "some avg10=#")
io_pressure = partial(_pressure, "io", "some avg10=#")
cpu_stall = partial(_stall_seconds, "cpu")
memory_stall = partial(_stall_seconds, "memory")
io_stall = partial(_stall_seconds, "io")
