"""Follows the sensors through a run: at its start, along the way, and at its end."""

from collections.abc import Callable, Mapping, Sequence
from datetime import datetime
from typing import Any

from attrs import frozen

from inward._declarations import Sensor
from inward._kernel import Kernel
from inward._values import Absent, Context
from inward.conditions._figures import Rates, as_reading, breaches, extreme, figures, growth
from inward.conditions._sensing import take
from inward.conditions._series import Sample, Series

PEAK_ORDER = {"peak_prompt_tokens": 50, "peak_context_pressure": 60}
"""The keys that come from the run's calls, and where they stand among the sensors."""

_Pick = Callable[[Sensor], Callable[[Context], object] | None]


@frozen(kw_only=True)
class RunSoFar:
    """What a sensor may know of the run: `context.run`. The peaks are set for `finish`.

    `pid` is the process that does the work: the command's under `inward run`, which is `None` until
    that has started, and otherwise this one.
    """

    id: str
    started_at: datetime
    start: Mapping[str, Any]
    peak_prompt_tokens: int | None = None
    peak_context_pressure: float | None = None
    pid: int | None = None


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

    def __init__(self, kernel: Kernel, run_id: str, *, sampling: bool, pid: int | None) -> None:
        self._pid = pid
        self._kernel = kernel
        self._run_id = run_id
        self._started_at = kernel.now()
        providers = kernel.providers(Sensor) if sampling else []
        self._providers = [p for p in providers if p.declaration.name not in PEAK_ORDER]
        orders = {p.declaration.name: p.declaration.order for p in self._providers} | PEAK_ORDER
        in_order = sorted(orders, key=lambda name: (orders[name], name))
        self.values: dict[str, Any] = dict.fromkeys(in_order, Absent("the run has not ended"))
        self._lowest = {sensor.name: _keeps_lowest(sensor) for sensor, _ in self._providers}
        self._rates = Rates()
        self.warnings: dict[str, str] = {}
        self._worst: dict[tuple[str, bool], Any] = {}
        self.series = Series(self._lowest)
        self._start: dict[str, Any] = {}

    def start(self) -> None:
        """Take the first readings."""
        self._begin(self._read(lambda sensor: sensor.read))

    def follow(self, pid: int) -> None:
        """The work's process has started, so the sensors that had nothing to read may have now."""
        self._pid = pid
        readings = self._read(lambda s: None if s.name in self._start else s.read)
        self._begin([(s, value) for s, value in readings if not isinstance(value, Absent)])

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
        return self._take_in(self._read(lambda s: s.read if _is_followed(s) else None))

    def finish(self, *, peak_prompt_tokens: int, window: int | None) -> None:
        """Take the readings that only the end has."""
        reached = peaks(peak_prompt_tokens, window)
        known = {key: value for key, value in reached.items() if not isinstance(value, Absent)}
        readings = self._read(lambda sensor: sensor.finish, **known)
        self.values |= reached | {sensor.name: value for sensor, value in readings}
        for sensor, value in readings:
            self._check_levels(sensor, value)

    def _begin(self, readings: list[tuple[Sensor, Any]]) -> None:
        for sensor, value in readings:
            is_counter = sensor.keep == "increase" or sensor.rate
            if not isinstance(value, Absent):
                self._start[sensor.name] = value
            is_pending = is_counter and sensor.name in self._start
            self.values[sensor.name] = Absent("it takes two readings") if is_pending else value
        self._take_in(readings)

    def _figure_of(self, sensor: Sensor, reading: Any) -> Any:
        if sensor.keep != "increase":
            return self._rates.of(sensor, reading) if sensor.rate else reading
        if isinstance(start := self._start.get(sensor.name), dict) and isinstance(reading, dict):
            self._start[sensor.name] = start = reading | start  # a new label counts from now on
        return as_reading(growth(start, reading))

    def _check_levels(self, sensor: Sensor, value: Any) -> None:
        """A warning tells of the worst that was seen."""
        for lowest in (False, True) if _has_level(sensor) else ():
            key, side = (sensor.name, lowest), "below" if lowest else "above"
            self._worst[key] = extreme(self._worst.get(key), value, lowest=lowest)
            found = breaches(sensor, self._worst[key]).items()
            self.warnings |= {about: text for about, text in found if about.endswith(side)}

    def _take_in(self, readings: list[tuple[Sensor, Any]]) -> Sample | None:
        sampled = {}
        for sensor, reading in readings:
            name = sensor.name
            if _is_followed(sensor) and figures(value := self._figure_of(sensor, reading)):
                sampled[name] = as_reading(figures(value))
                self._check_levels(sensor, value)
                if sensor.keep or sensor.rate:
                    self.values[name] = extreme(self.values[name], value, lowest=self._lowest[name])
        if not sampled:
            return None
        self.series.add(sample := Sample(self._kernel.now(), sampled))
        return sample

    def _read(self, pick: _Pick, **reached: Any) -> list[tuple[Sensor, Any]]:
        run = RunSoFar(
            id=self._run_id,
            started_at=self._started_at,
            start=self._start,
            pid=self._pid,
            **reached,
        )
        context = self._kernel.context(run=run)
        providers = [provider for provider in self._providers if pick(provider.declaration)]
        return self._kernel.consult(providers, lambda sensor: take(sensor, pick(sensor), context))


def _has_level(sensor: Sensor) -> bool:
    return sensor.warn_above is not None or sensor.warn_below is not None


def _is_followed(sensor: Sensor) -> bool:
    return bool(sensor.keep or sensor.rate or _has_level(sensor))


def _keeps_lowest(sensor: Sensor) -> bool:
    return sensor.keep == "lowest" or (not sensor.keep and sensor.warn_below is not None)
