"""Arithmetic on a reading that is one number, or a number for each label."""

import time
from collections.abc import Mapping
from typing import Any, TypeAlias, TypeGuard

from inward._declarations import Sensor
from inward._values import Absent

Figures: TypeAlias = dict[str | None, float]
"""A reading by label. A plain number has the label `None`."""


def is_number(value: object) -> TypeGuard[float]:
    return isinstance(value, int | float) and not isinstance(value, bool)


def figures(reading: Any) -> Figures:
    """The numbers of a reading. Anything else has none."""
    pairs = reading.items() if isinstance(reading, Mapping) else [(None, reading)]
    return {label: value for label, value in pairs if is_number(value)}


def as_reading(found: Figures, *, otherwise: str = "no reading") -> Any:
    """The reverse of `figures`."""
    return found.get(None, found) if found else Absent(otherwise)


def extreme(earlier: Any, later: Any, *, lowest: bool) -> Any:
    """The higher or lower of two readings, label by label. A label that has gone stays."""
    old, pick = figures(earlier), min if lowest else max
    return as_reading(old | {k: pick(v, old.get(k, v)) for k, v in figures(later).items()})


def growth(earlier: Any, later: Any) -> Figures:
    """How much each counter that both readings have has grown."""
    old = figures(earlier)
    return {k: round(v - old[k], 6) for k, v in figures(later).items() if k in old}


def breaches(sensor: Sensor, reading: Any) -> dict[str, str]:
    """A phrase for each number that is past one of the sensor's levels, by what it is about."""
    found = {}
    for label, value in figures(reading).items():
        name = sensor.name if label is None else f"{sensor.name} of {label}"
        if sensor.warn_above is not None and value > sensor.warn_above:
            found[f"{name} above"] = f"{name} is {_plain(value)}, above {_plain(sensor.warn_above)}"
        if sensor.warn_below is not None and value < sensor.warn_below:
            found[f"{name} below"] = f"{name} is {_plain(value)}, below {_plain(sensor.warn_below)}"
    return found


def _plain(number: float) -> str:
    return f"{round(number, 3):,}".removesuffix(".0")


class Rates:
    """Remembers each counter, to give its growth in a second at the next reading."""

    def __init__(self) -> None:
        self._last: dict[str, tuple[float, Any]] = {}

    def knows(self, sensor: Sensor) -> bool:
        return sensor.name in self._last

    def of(self, sensor: Sensor, counter: Any) -> Any:
        """A counter that has fallen was reset, and has no rate this time."""
        if isinstance(counter, Absent):
            return counter
        now = time.perf_counter()
        then, before = self._last.get(sensor.name, (now, None))
        self._last[sensor.name] = now, counter
        grown = growth(before, counter)
        rates = {k: round(v / (now - then), 3) for k, v in grown.items() if v >= 0}
        return as_reading(rates, otherwise="a rate takes two readings of a growing counter")
