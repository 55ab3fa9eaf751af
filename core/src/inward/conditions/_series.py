"""A run's samples over time, thinned so that a month takes no more room than five minutes."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any

from attrs import frozen

from inward.conditions._figures import extreme

MAX_SAMPLES = 240


@frozen
class Sample:
    """What the followed sensors read in the time up to `at`.

    Where it stands for several readings it has their highest, or for a sensor that keeps its
    lowest, that. A sensor that keeps an increase has its increase since the run began.
    """

    at: datetime
    readings: dict[str, Any]


class Series:
    """When it is full, neighbours merge, and new samples are merged as often from then on."""

    def __init__(self, lowest: Mapping[str, bool], earlier: Sequence[Sample] = ()) -> None:
        self.samples = list(earlier)
        self._lowest = lowest
        self._stride, self._open_count = 1, 0

    def add(self, sample: Sample) -> None:
        if self._open_count:
            sample = self._merged(self.samples.pop(), sample)
        elif len(self.samples) >= MAX_SAMPLES:
            self.samples = list(map(self._merged, self.samples[::2], self.samples[1::2]))
            self._stride *= 2
        self.samples.append(sample)
        self._open_count = (self._open_count + 1) % self._stride

    @property
    def is_settled(self) -> bool:
        """Whether the last sample will take in no further reading."""
        return not self._open_count

    def _merged(self, first: Sample, second: Sample) -> Sample:
        return Sample(
            second.at,
            first.readings
            | {
                name: extreme(first.readings.get(name), value, lowest=self._lowest.get(name, False))
                for name, value in second.readings.items()
            },
        )
