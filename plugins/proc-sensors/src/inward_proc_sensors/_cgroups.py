"""What this process may really use, under cgroup v2 or v1. `/proc` describes the whole host."""

import os
import re
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import NamedTuple

from inward import Absent
from inward_proc_sensors._kernel_files import meminfo_kb, read_number, read_text

_USUAL_MOUNT = "/sys/fs/cgroup"
_NO_LIMIT = 1 << 62  # version 1 writes "none" as the largest whole number of pages


class Hierarchy(NamedTuple):
    """The folder of our own cgroup, and then those of its ancestors that can be seen."""

    folders: list[str]
    is_v2: bool


def hierarchy(root: str, controller: str | None) -> Hierarchy:
    """Where a controller's files are. `None` asks for the unified hierarchy, which has pressure."""
    own = read_text(f"{root}/proc/self/cgroup")
    entries = re.findall(
        r"^\d+:([^:\n]*):(/.*)$", own if isinstance(own, str) else "", re.MULTILINE
    )
    paths = {name: PurePosixPath(path) for names, path in entries for name in names.split(",")}
    name = controller if controller in paths else ""
    if name not in paths:
        return Hierarchy([], is_v2=True)
    for top, mount in _mounts(root, str(name)):
        # A container may be shown only its own part of the tree, mounted as if it were the top.
        if paths[name].is_relative_to(top) and ".." not in paths[name].parts:
            below = paths[name].relative_to(top)
            folders = [f"{root}{mount}/{path}" for path in (below, *below.parents)]
            return Hierarchy(list(filter(os.path.isdir, folders)), is_v2=not name)
    return Hierarchy([], is_v2=True)


def _mounts(root: str, controller: str) -> Iterator[tuple[str, str]]:
    """For each mount of the controller: the cgroup at its top, and its mount point."""
    if isinstance(table := read_text(f"{root}/proc/self/mountinfo"), Absent):
        yield "/", f"{_USUAL_MOUNT}/{controller}"
        return
    pattern = r"^(?:\S+ ){3}(\S+) (\S+) .*- (cgroup2?) \S+ (\S+)$"
    lines = "\n".join(line for line in reversed(table.split("\n")) if " - cgroup" in line)
    for top, mount, kind, options in re.findall(pattern, lines, re.MULTILINE):
        if controller in options.split(",") if controller else kind == "cgroup2":
            yield _unescape(top), _unescape(mount)


def _unescape(field: str) -> str:
    return re.sub(r"\\([0-7]{3})", lambda match: chr(int(match[1], 8)), field)


class Memory(NamedTuple):
    """In kB, under the tightest limit."""

    total: int | Absent
    usable: int | Absent


def memory(root: str) -> Memory:
    """The host's memory, cut down by each limit. File cache counts as usable; tmpfs does not."""
    totals = [meminfo_kb(root, "MemTotal")]
    usable = [meminfo_kb(root, "MemAvailable")]
    folders, is_v2 = hierarchy(root, "memory")
    for folder in folders:
        if (limit := _memory_limit(folder, is_v2=is_v2)) is None:
            continue
        totals.append(limit / 1024)
        prefix, usage = ("", "current") if is_v2 else ("total_", "usage_in_bytes")
        used = read_number(f"{folder}/memory.{usage}", "#")
        # The reclaim lists, since `file` and `cache` include tmpfs, which cannot be dropped.
        active = read_number(f"{folder}/memory.stat", f"{prefix}active_file #")
        inactive = read_number(f"{folder}/memory.stat", f"{prefix}inactive_file #")
        if isinstance(used, Absent) or isinstance(active, Absent) or isinstance(inactive, Absent):
            return Memory(_least(totals), Absent(f"{folder} has a limit, but no readable usage"))
        usable.append(min(limit, max(0, limit - used + active + inactive)) / 1024)
    return Memory(_least(totals), _least(usable))


def memory_limit_kb(root: str) -> int | None:
    """The tightest limit of a cgroup, if it is below what the host has."""
    folders, is_v2 = hierarchy(root, "memory")
    limits = [int(n / 1024) for f in folders if (n := _memory_limit(f, is_v2=is_v2)) is not None]
    host = meminfo_kb(root, "MemTotal")
    return min((kb for kb in limits if isinstance(host, Absent) or kb < host), default=None)


def _memory_limit(folder: str, *, is_v2: bool) -> float | None:
    if is_v2:  # above memory.high a job is not killed, but all but stopped
        found = [read_number(f"{folder}/memory.{name}", "#") for name in ("max", "high")]
    else:  # the second has the limits of the ancestors that a container cannot see
        found = [
            read_number(f"{folder}/memory.limit_in_bytes", "#"),
            read_number(f"{folder}/memory.stat", "hierarchical_memory_limit #"),
        ]
    return min((n for n in found if not isinstance(n, Absent) and n < _NO_LIMIT), default=None)


def _least(figures: list[float | Absent]) -> int | Absent:
    known = [int(figure) for figure in figures if not isinstance(figure, Absent)]
    return min(known) if known else next(f for f in figures if isinstance(f, Absent))


def cpu_quota(root: str) -> tuple[float, str] | None:
    """The tightest quota in processors, and the folder of the cgroup that has it."""
    folders, is_v2 = hierarchy(root, "cpu")
    quotas = []
    for folder in folders:
        quota = read_number(f"{folder}/{'cpu.max' if is_v2 else 'cpu.cfs_quota_us'}", "#")
        period = (
            read_number(f"{folder}/cpu.max", r"\S+ #")
            if is_v2
            else read_number(f"{folder}/cpu.cfs_period_us", "#")
        )
        if not isinstance(quota, Absent) and not isinstance(period, Absent) and quota and period:
            quotas.append((quota / period, folder))
    return min(quotas, default=None)


def usable_cpus(root: str) -> float | None:
    """The processors that we may be scheduled on, or fewer under a quota."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    quota = cpu_quota(root)
    return min(filter(None, (cores, quota and round(quota[0], 3))), default=None)
