"""A key of several labels. JSON has only strings for keys, so it is a line of CSV: `0,user`."""

import csv
import io

from inward._declarations import Sensor
from inward._support.text import one_line


def as_key(sensor: Sensor, labels: object) -> object:
    if isinstance(sensor.label, str):
        return labels
    if not isinstance(labels, tuple) or len(labels) != len(sensor.label):
        raise TypeError(f"gave the key {labels!r:.40}, but its labels are {sensor.label}")
    line = io.StringIO()
    csv.writer(line, lineterminator="").writerow(one_line(str(label)) for label in labels)
    return line.getvalue()


def labels_in(sensor: Sensor, key: str) -> dict[str, str]:
    if isinstance(sensor.label, str):
        return {sensor.label: one_line(key)}
    return dict(zip(sensor.label, next(csv.reader([key])), strict=True))
