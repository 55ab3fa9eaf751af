"""Sensors and probes that read the machine from `/proc`. Without it their readings are absent."""

from collections.abc import Iterator
from typing import Any

import inward

__all__: list[str] = []

_SENSORS = f"{__name__}._sensors"
_PROBES = f"{__name__}._probes"


@inward.hookimpl
def inward_sensors() -> Iterator[inward.Sensor]:
    def sensor(name: str, function: str, order: int, **options: Any) -> inward.Sensor:
        return inward.Sensor(name, f"{_SENSORS}:{function}", order=order, **options)

    yield sensor("load_avg_1m", "load_average", 10)
    yield sensor("mem_available_kb", "available_memory", 20, unit="kB")
    yield sensor("mem_usable_kb", "usable_memory", 100, unit="kB")
    yield sensor("cpus_usable", "usable_cpus", 101)
    yield sensor("cgroup_mem_limit_kb", "memory_limit", 102, unit="kB")
    yield sensor("cgroup_cpu_limit", "cpu_limit", 103)
    yield sensor("peak_load_avg_1m", "load_average", 110, keep="highest", run_only=True)
    yield sensor(
        "lowest_mem_usable_kb", "usable_memory", 111, keep="lowest", run_only=True, unit="kB"
    )
    for order, name in enumerate(("cpu", "memory", "io")):
        yield sensor(f"{name}_pressure_10s", f"{name}_pressure", 120 + order, unit="%")
        yield sensor(
            f"{name}_stall_seconds", f"{name}_stall", 130 + order, keep="increase", run_only=True
        )
    yield sensor("cpu_throttled_seconds", "throttled_seconds", 140, keep="increase")
    yield sensor("oom_kills", "oom_kills", 141, keep="increase")
    of_a_command: dict[str, tuple[str, dict[str, Any]]] = {
        "command_usage": ("_command", {"keep": "highest", "label": "measure"}),
        "busiest_others": ("_others", {"keep": "highest", "label": "program", "unit": "s"}),
        "full_disks": ("_disks", {}),
    }
    for order, (name, (module, options)) in enumerate(of_a_command.items(), start=150):
        read, finish = (f"{__name__}.{module}:{function}" for function in ("read", "finish"))
        yield inward.Sensor(name, read, finish=finish, run_only=True, order=order, **options)


@inward.hookimpl
def inward_capability_probes() -> Iterator[inward.Probe]:
    for order, name in enumerate(("cpu", "os", "memory"), start=10):
        yield inward.Probe(name, f"{_PROBES}:probe_{name}", order=order)
    yield inward.Probe("gpu", f"{__name__}._gpu:probe_gpu", order=13)
