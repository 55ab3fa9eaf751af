"""Readings as Prometheus's metrics."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from inward._declarations import Sensor
from inward._kernel import Kernel
from inward._support.text import one_line
from inward.conditions._labels import labels_in
from inward.conditions._sensing import Reading, read_all

if TYPE_CHECKING:
    from prometheus_client import Metric


def as_prometheus(kernel: Kernel) -> str:
    """Read the sensors now, and give every number in Prometheus's text format.

    The metric is `inward_NAME`, in bytes where the sensor is in kB. A sensor that keeps an
    increase or has a rate is a counter. The keys of a mapping become the sensor's `label`.
    """
    from prometheus_client import generate_latest

    return generate_latest(_Collector(read_all(kernel, None))).decode()


class _Collector:
    def __init__(self, readings: list[Reading]) -> None:
        self._readings = readings

    def collect(self) -> "Iterator[Metric]":
        from prometheus_client import Metric

        families = defaultdict[str, list[tuple[Sensor, dict[str, str], float]]](list)
        for sensor, reading in self._readings:
            for path, number in _numbers(reading):
                labels = labels_in(sensor, path[0]) if path else {}
                value = number * 1024 if sensor.unit == "kB" else number
                families[_metric_name(sensor, path[1:])].append((sensor, labels, value))
        for name, series in families.items():
            first = series[0][0]
            is_counter = _is_counter(first)
            about = one_line(first.description or f"The sensor {first.name}")
            metric = Metric(name, about, "counter" if is_counter else "gauge")
            is_shared = any(sensor is not first for sensor, _, _ in series)  # as by a.b and a_b
            for sensor, labels, value in series:
                whose = {"sensor": sensor.name} if is_shared else {}
                metric.add_sample(f"{name}_total" if is_counter else name, labels | whose, value)
            yield metric


def _numbers(reading: Any, path: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], float]]:
    if isinstance(reading, int | float):
        yield path, float(reading)
    elif isinstance(reading, dict):
        for key, value in reading.items():
            yield from _numbers(value, (*path, key))


def _metric_name(sensor: Sensor, inner_keys: tuple[str, ...]) -> str:
    name = f"{sensor.name.removesuffix('_kb')}_bytes" if sensor.unit == "kB" else sensor.name
    spelled = re.sub(r"[^a-z0-9]+", "_", "_".join(["inward", name, *inner_keys]).lower())
    return spelled.removesuffix("_total") if _is_counter(sensor) else spelled


def _is_counter(sensor: Sensor) -> bool:
    return sensor.keep == "increase" or sensor.rate
