"""Reads the sensors once."""

import json
import time
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

from inward._declarations import Sensor
from inward._kernel import Kernel
from inward._values import MAX_NUMBER, Absent, Context
from inward.conditions._figures import Rates, breaches, figures, is_number
from inward.conditions._labels import as_key

_FIRST_RATE_SECONDS = 0.2
MAX_READING_BYTES = 64 * 1024  # as JSON; every run stores a copy


class Reading(NamedTuple):
    """A sensor, and its JSON value or the reason that it has none."""

    sensor: Sensor
    value: Any | Absent

    @property
    def warning(self) -> str | None:
        """A sentence, if the value is past one of the sensor's levels."""
        if self.sensor.keep == "increase" and not self.sensor.rate:
            return None  # its levels are for what it grows by in a run
        return "; ".join(breaches(self.sensor, self.value).values()) or None


def sense(kernel: Kernel) -> list[Reading]:
    """Read every sensor now, side by side. Those that only describe a run are left out.

    A rate is measured over a fifth of a second. A sensor that fails reads `Absent`.
    """
    return read_all(kernel, Rates())


def read_all(kernel: Kernel, rates: Rates | None) -> list[Reading]:
    """A rate is that since `rates` last saw its counter. Without them, it is the counter."""
    context = kernel.context()

    def read(sensor: Sensor) -> Any:
        value = take(sensor, sensor.read, context)
        if not (sensor.rate and rates) or isinstance(value, Absent):
            return value
        if not rates.knows(sensor):
            rates.of(sensor, value)
            time.sleep(_FIRST_RATE_SECONDS)
            value = take(sensor, sensor.read, context)
        return rates.of(sensor, value)

    readable = [
        p for p in kernel.providers(Sensor) if p.declaration.read and not p.declaration.run_only
    ]
    answers = kernel.consult(readable, read)
    return [Reading(*answer) for answer in answers]


def as_record(readings: Iterable[Reading]) -> dict[str, Any]:
    """The flat record of conditions, without the keys that could not be read."""
    return {sensor.name: value for sensor, value in readings if not isinstance(value, Absent)}


def take(sensor: Sensor, read: Callable[[Context], object] | None, context: Context) -> Any:
    """Call one of a sensor's functions, and hold what it gives to the contract."""
    value = read(context) if read else None
    if value is None or isinstance(value, Absent):
        return value or Absent("no reading")
    if isinstance(value, Mapping):
        value = {as_key(sensor, k): v for k, v in value.items() if not isinstance(v, Absent)}
    if sensor.keep or sensor.rate:
        value = _only_numbers(value, sensor.keep or "rate")
    if any(abs(number) > MAX_NUMBER for number in figures(value).values()):
        raise ValueError(f"gave a number beyond {MAX_NUMBER:g}")
    encoded = json.dumps(value, allow_nan=False)
    if len(encoded) > MAX_READING_BYTES:
        raise ValueError(f"gave {len(encoded):,} bytes; the limit is {MAX_READING_BYTES:,}")
    return json.loads(encoded)


def _only_numbers(value: object, what: str) -> object:
    """A label whose number is unknown is left out."""
    if isinstance(value, dict):
        return {k: _only_number(v, what) for k, v in value.items() if v is not None}
    return _only_number(value, what)


def _only_number(value: object, what: str) -> float:
    if not is_number(value):
        raise TypeError(f"gave a {type(value).__name__}, but only a number has a {what}")
    return value
