"""The probes for the processor, the operating system and the memory."""

import math
import platform
import re
from collections.abc import Iterator

from inward import Absent, Capability, Context
from inward_proc_sensors._cgroups import cpu_quota, memory, memory_limit_kb, usable_cpus
from inward_proc_sensors._kernel_files import read_text, root_of

_SAME_ARCHITECTURE = {"amd64": "x86_64", "arm64": "aarch64"}


def _segment(name: str) -> str:
    return re.sub(r"[^a-z0-9_]+", "-", name.lower()).strip("-_") or "unknown"


def probe_cpu(context: Context) -> Iterator[Capability]:
    architecture = _segment(platform.machine())
    usable, quota = usable_cpus(root_of(context)), cpu_quota(root_of(context))
    cpuinfo = read_text(f"{root_of(context)}/proc/cpuinfo")
    model = isinstance(cpuinfo, str) and re.search(r"^model name\s*: (.+)", cpuinfo, re.MULTILINE)
    known = {
        "cores": math.ceil(usable or 0),
        "model": model and model[1].strip(),
        "limited_by": quota and round(quota[0], 3) == usable and "cgroup",
    }
    yield Capability(
        f"cpu.arch.{_SAME_ARCHITECTURE.get(architecture, architecture)}",
        attrs={key: value for key, value in known.items() if value},
    )


def probe_os(_context: Context) -> Iterator[Capability]:
    yield Capability(f"os.{_segment(platform.system())}")


def probe_memory(context: Context) -> Iterator[Capability]:
    figures = dict(zip(("total", "free"), memory(root_of(context)), strict=True))
    if known := {key: kb * 1024 for key, kb in figures.items() if not isinstance(kb, Absent)}:
        cause = {} if memory_limit_kb(root_of(context)) is None else {"limited_by": "cgroup"}
        yield Capability("mem.system", attrs={**known, **cause})
