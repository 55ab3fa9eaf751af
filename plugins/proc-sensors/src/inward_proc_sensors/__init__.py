"""Sensors and probes that read the machine from `/proc`. Without it their readings are absent."""

from collections.abc import Iterator

import inward

__all__: list[str] = []

_SENSORS = f"{__name__}._sensors"
_PROBES = f"{__name__}._probes"


@inward.hookimpl
def inward_sensors() -> Iterator[inward.Sensor]:
    yield inward.Sensor("load_avg_1m", f"{_SENSORS}:load_average", order=10)
    yield inward.Sensor("mem_available_kb", f"{_SENSORS}:available_memory", order=20, unit="kB")
    for order, resource in enumerate(("cpu", "memory", "io"), start=120):
        yield inward.Sensor(
            f"{resource}_pressure_10s", f"{_SENSORS}:{resource}_pressure", order=order, unit="%"
        )


@inward.hookimpl
def inward_capability_probes() -> Iterator[inward.Probe]:
    for order, name in enumerate(("cpu", "os", "memory"), start=10):
        yield inward.Probe(name, f"{_PROBES}:probe_{name}", order=order)
    yield inward.Probe("gpu", f"{__name__}._gpu:probe_gpu", order=13)
