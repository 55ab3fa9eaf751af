"""A sensor pack: room on the home's disk, the battery, and the hottest part of the machine."""

import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import inward

SYSFS = Path("/sys/class")


@inward.hookimpl
def inward_sensors() -> Iterator[inward.Sensor]:
    yield inward.Sensor("disk_free_bytes", disk_free, unit="bytes", keep="lowest")
    yield inward.Sensor("battery_percent", battery, unit="%")
    yield inward.Sensor("temperature_celsius", temperature, unit="°C", keep="highest")


@inward.hookimpl
def inward_capability_probes() -> Iterator[inward.Probe]:
    yield inward.Probe("battery", find_batteries)


def disk_free(context: inward.Context) -> int:
    nearest = next(path for path in (context.home, *context.home.parents) if path.exists())
    return shutil.disk_usage(nearest).free


def battery(context: inward.Context) -> int | inward.Absent:
    return min(numbers("power_supply/BAT*/capacity"), default=inward.Absent("no battery"))


def temperature(context: inward.Context) -> float | inward.Absent:
    celsius = (millidegrees / 1000 for millidegrees in numbers("thermal/thermal_zone*/temp"))
    return max(celsius, default=inward.Absent("no thermal zone"))


def find_batteries(context: inward.Context) -> Iterator[inward.Capability]:
    if count := len(list(numbers("power_supply/BAT*/capacity"))):
        yield inward.Capability("x.power.battery", attrs={"count": count})


def numbers(pattern: str) -> Iterator[int]:
    for path in SYSFS.glob(pattern):
        with suppress(OSError, ValueError):  # a device that is switched off refuses the read
            yield int(path.read_text())
