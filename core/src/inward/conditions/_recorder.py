"""Follows the sensors through a run: at its start, along the way, and at its end."""

from collections.abc import Callable, Mapping, Sequence
from datetime import datetime
from typing import Any

from attrs import frozen

from inward._declarations import Sensor
from inward._kernel import Kernel
from inward._values import Absent, Context
from inward.conditions._figures import as_reading, extreme, figures, growth
from inward.conditions._sensing import take
from inward.conditions._series import Sample, Series

PEAK_ORDER = {"peak_prompt_tokens": 50, "peak_context_pressure": 60}
"""The keys that come from the run's calls, and where they stand among the sensors."""

_Pick = Callable[[Sensor], Callable[[Context], object] | None]


@frozen(kw_only=True)
class RunSoFar:
    """What a sensor may know of the run: `context.run`. The peaks are set for `finish`."""

    id: str
    started_at: datetime
    start: Mapping[str, Any]
    peak_prompt_tokens: int | None = None
    peak_context_pressure: float | None = None


def peaks(tokens: int, window: int | None) -> dict[str, Any]:
    """The context's peaks as conditions. Zero means that there was no call."""
    no_call = Absent("no call was observed")
    pressure = tokens / window if window else Absent("the window is unknown")
    return {
        "peak_prompt_tokens": tokens or no_call,
        "peak_context_pressure": pressure if tokens else no_call,
    }


class Recorder:
    """The conditions of one run. `values` maps each key, in order, to its value or `Absent`.

    Without `sampling` it calls no sensor, and not even their hooks.
    """

    def __init__(self, kernel: Kernel, run_id: str, *, sampling: bool) -> None:
        self._kernel = kernel
        self._run_id = run_id
        self._started_at = kernel.now()
        providers = kernel.providers(Sensor) if sampling else []
        self._providers = [p for p in providers if p.declaration.name not in PEAK_ORDER]
        orders = {p.declaration.name: p.declaration.order for p in self._providers} | PEAK_ORDER
        in_order = sorted(orders, key=lambda name: (orders[name], name))
        self.values: dict[str, Any] = dict.fromkeys(in_order, Absent("the run has not ended"))
        self._lowest = {s.name: s.keep == "lowest" for s, _ in self._providers}
        self.series = Series(self._lowest)
        self._start: dict[str, Any] = {}

    def start(self) -> None:
        """Take the first readings."""
        readings = self._read(lambda sensor: sensor.read)
        self._start = {s.name: value for s, value in readings if not isinstance(value, Absent)}
        self.values |= {sensor.name: value for sensor, value in readings}
        self.values |= {s.name: Absent("no reading") for s, _ in readings if self._counts(s)}
        self._take_in(readings)

    def resume(
        self, recorded: Mapping[str, Any], started_at: datetime, samples: Sequence[Sample]
    ) -> None:
        """Go on from a record instead. What a counter did in the meantime does not count."""
        self.values |= recorded
        self._start, self._started_at = dict(recorded), started_at
        self.series = Series(self._lowest, samples)
        for sensor, value in self._read(lambda s: s.read if s.keep == "increase" else None):
            if isinstance(value, Absent):
                self._start.pop(sensor.name, None)
            else:
                so_far = dict.fromkeys(figures(value), 0) | figures(recorded.get(sensor.name))
                self._start[sensor.name] = as_reading(growth(so_far, figures(value)))

    def sample(self) -> Sample | None:
        """Read the sensors that are followed all along. Gives `None` if none has a reading."""
        return self._take_in(self._read(lambda sensor: sensor.read if sensor.keep else None))

    def finish(self, *, peak_prompt_tokens: int, window: int | None) -> None:
        """Take the readings that only the end has."""
        reached = peaks(peak_prompt_tokens, window)
        known = {key: value for key, value in reached.items() if not isinstance(value, Absent)}
        readings = self._read(lambda sensor: sensor.finish, **known)
        self.values |= reached | {sensor.name: value for sensor, value in readings}

    def _counts(self, sensor: Sensor) -> bool:
        return sensor.keep == "increase" and sensor.name in self._start

    def _take_in(self, readings: list[tuple[Sensor, Any]]) -> Sample | None:
        sampled = {}
        for sensor, reading in readings:
            name, value = sensor.name, reading
            if sensor.keep == "increase":
                value = as_reading(growth(self._start.get(name), reading))
            if sensor.keep and figures(value):
                sampled[name] = value
                self.values[name] = extreme(self.values[name], value, lowest=self._lowest[name])
        if not sampled:
            return None
        self.series.add(sample := Sample(self._kernel.now(), sampled))
        return sample

    def _read(self, pick: _Pick, **reached: Any) -> list[tuple[Sensor, Any]]:
        run = RunSoFar(id=self._run_id, started_at=self._started_at, start=self._start, **reached)
        context = self._kernel.context(run=run)
        providers = [provider for provider in self._providers if pick(provider.declaration)]
        return self._kernel.consult(providers, lambda sensor: take(sensor, pick(sensor), context))
