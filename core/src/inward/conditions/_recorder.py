"""Follows the sensors through a run: at its start, along the way, and at its end."""

from collections.abc import Callable, Mapping
from datetime import datetime
from typing import Any

from attrs import frozen

from inward._declarations import Sensor
from inward._kernel import Kernel
from inward._values import Absent, Context
from inward.conditions._sensing import take

PEAK_ORDER = {"peak_prompt_tokens": 50, "peak_context_pressure": 60}
"""The keys that come from the run's calls, and where they stand among the sensors."""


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
    """The conditions of one run. `values` maps each key, in order, to its value or `Absent`."""

    def __init__(self, kernel: Kernel, run_id: str) -> None:
        self._kernel = kernel
        self._run_id = run_id
        self._started_at = kernel.now()
        self._providers = [
            p for p in kernel.providers(Sensor) if p.declaration.name not in PEAK_ORDER
        ]
        orders = {p.declaration.name: p.declaration.order for p in self._providers} | PEAK_ORDER
        in_order = sorted(orders, key=lambda name: (orders[name], name))
        self.values: dict[str, Any] = dict.fromkeys(in_order, Absent("the run has not ended"))
        self._start: dict[str, Any] = {}

    def start(self) -> None:
        """Take the first readings."""
        readings = self._read(lambda sensor: sensor.read)
        self._start = {s.name: value for s, value in readings if not isinstance(value, Absent)}
        self.values |= {sensor.name: self._kept(sensor, value) for sensor, value in readings}

    def resume(self, recorded: Mapping[str, Any], started_at: datetime) -> None:
        """Go on from a record instead. What a counter did in the meantime does not count."""
        self.values |= recorded
        self._start, self._started_at = dict(recorded), started_at
        for sensor, value in self._read(lambda s: s.read if s.keep == "increase" else None):
            if isinstance(value, Absent):
                self._start.pop(sensor.name, None)
            else:
                self._start[sensor.name] = value - recorded.get(sensor.name, 0)

    def sample(self) -> bool:
        """Read the sensors that are followed all along. Says whether one of them moved."""
        before = dict(self.values)
        for sensor, value in self._read(lambda sensor: sensor.read if sensor.keep else None):
            if not isinstance(kept := self._kept(sensor, value), Absent):
                self.values[sensor.name] = kept
        return self.values != before

    def finish(self, *, peak_prompt_tokens: int, window: int | None) -> None:
        """Take the last readings."""
        self.sample()
        reached = peaks(peak_prompt_tokens, window)
        known = {key: value for key, value in reached.items() if not isinstance(value, Absent)}
        readings = self._read(lambda sensor: sensor.finish, **known)
        self.values |= reached | {sensor.name: value for sensor, value in readings}

    def _kept(self, sensor: Sensor, value: Any) -> Any:
        if not sensor.keep or isinstance(value, Absent):
            return value
        if sensor.keep == "increase":
            if sensor.name not in self._start:
                return Absent("it could not be read at the start")
            value = round(value - self._start[sensor.name], 6)
        known = [v for v in (self.values[sensor.name], value) if not isinstance(v, Absent)]
        return min(known) if sensor.keep == "lowest" else max(known)

    def _read(
        self, pick: Callable[[Sensor], Callable[[Context], object] | None], **reached: Any
    ) -> list[tuple[Sensor, Any]]:
        run = RunSoFar(id=self._run_id, started_at=self._started_at, start=self._start, **reached)
        context = self._kernel.context(run=run)
        providers = [provider for provider in self._providers if pick(provider.declaration)]
        return self._kernel.consult(providers, lambda sensor: take(sensor, pick(sensor), context))
