"""Reads the sensors once."""

import json
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from inward._declarations import Sensor
from inward._kernel import Kernel
from inward._values import MAX_NUMBER, Absent, Context

MAX_READING_BYTES = 64 * 1024  # as JSON; every run stores a copy


class Reading(NamedTuple):
    """A sensor, and its JSON value or the reason that it has none."""

    sensor: Sensor
    value: Any | Absent


def sense(kernel: Kernel) -> list[Reading]:
    """Read every sensor now, side by side. Those that only describe a run are left out."""
    context = kernel.context()
    readable = [
        p for p in kernel.providers(Sensor) if p.declaration.read and not p.declaration.run_only
    ]
    answers = kernel.consult(readable, lambda sensor: take(sensor, sensor.read, context))
    return [Reading(*answer) for answer in answers]


def as_record(readings: Iterable[Reading]) -> dict[str, Any]:
    """The flat record of conditions, without the keys that could not be read."""
    return {sensor.name: value for sensor, value in readings if not isinstance(value, Absent)}


def take(sensor: Sensor, read: Callable[[Context], object] | None, context: Context) -> Any:
    """Call one of a sensor's functions, and hold what it gives to the contract."""
    value = read(context) if read else None
    if value is None or isinstance(value, Absent):
        return value or Absent("no reading")
    if sensor.keep and (isinstance(value, bool) or not isinstance(value, int | float)):
        raise TypeError(f"gave a {type(value).__name__}, but only a number has a {sensor.keep}")
    if isinstance(value, int | float) and abs(value) > MAX_NUMBER:
        raise ValueError(f"gave a number beyond {MAX_NUMBER:g}")
    encoded = json.dumps(value, allow_nan=False)
    if len(encoded) > MAX_READING_BYTES:
        raise ValueError(f"gave {len(encoded):,} bytes; the limit is {MAX_READING_BYTES:,}")
    return json.loads(encoded)
