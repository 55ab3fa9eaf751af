"""A sensor pack: room on the home's disk, the battery, temperatures, and network traffic."""

import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import inward

SYSFS = Path("/sys/class")


@inward.hookimpl
def inward_sensors() -> Iterator[inward.Sensor]:
    yield inward.Sensor("disk_free_bytes", disk_free, unit="bytes", keep="lowest", warn_below=1e9)
    yield inward.Sensor("battery_percent", battery, unit="%", warn_below=10)
    yield inward.Sensor(
        "temperature_celsius", temperatures, unit="°C", label="zone", keep="highest", warn_above=80
    )
    yield inward.Sensor("received_bytes", received, unit="bytes", label="interface", rate=True)


@inward.hookimpl
def inward_capability_probes() -> Iterator[inward.Probe]:
    yield inward.Probe("battery", find_batteries)


def disk_free(context: inward.Context) -> int:
    nearest = next(path for path in (context.home, *context.home.parents) if path.exists())
    return shutil.disk_usage(nearest).free


def battery(context: inward.Context) -> int | inward.Absent:
    return min(numbers("power_supply/BAT*/capacity").values(), default=inward.Absent("no battery"))


def temperatures(context: inward.Context) -> dict[str, float] | inward.Absent:
    celsius = {zone: milli / 1000 for zone, milli in numbers("thermal/thermal_zone*/temp").items()}
    return celsius or inward.Absent("no thermal zone")


def received(context: inward.Context) -> dict[str, int] | inward.Absent:
    return numbers("net/*/statistics/rx_bytes") or inward.Absent("no network interface")


def find_batteries(context: inward.Context) -> Iterator[inward.Capability]:
    if count := len(numbers("power_supply/BAT*/capacity")):
        yield inward.Capability("x.power.battery", attrs={"count": count})


def numbers(pattern: str) -> dict[str, int]:
    """The number in each matching file, by the name of its device."""
    found = {}
    for path in sorted(SYSFS.glob(pattern)):
        with suppress(OSError, ValueError):  # a device that is switched off refuses the read
            found[path.relative_to(SYSFS).parts[1]] = int(path.read_text())
    return found
