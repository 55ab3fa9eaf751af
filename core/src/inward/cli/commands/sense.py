"""`inward sense`."""

from __future__ import annotations

import json
from typing import TYPE_CHECKING

from inward._values import Absent
from inward.cli import Invocation, draw
from inward.conditions import Reading, as_record, sense

if TYPE_CHECKING:
    from rich.panel import Panel
    from rich.text import Text


def run(call: Invocation) -> None:
    readings = sense(call.kernel)
    call.output.show(as_record(readings), lambda: view(readings))


def view(readings: list[Reading]) -> Panel:
    rows = [
        ((sensor.name, draw.ACCENT), show_value(value, sensor.unit)) for sensor, value in readings
    ]
    table = draw.table(rows, empty="no sensors are installed")
    return draw.panel("Conditions", table, subtitle="what am I working against?")


def show_value(value: object, unit: str = "") -> Text:
    """A reading for people: sizes in round units, shares with a gauge, absences with a reason."""
    match value:
        case Absent():
            return draw.text((f"absent: {value.reason}", "dim italic"))
        case bool():
            return draw.text(json.dumps(value))
        case int() | float() if unit == "%":
            return draw.text(draw.gauge(value / 100), (f" {value:g}", "bold"), ("%", "dim"))
        case int() | float() if unit in ("kB", "bytes"):
            return draw.text((draw.size(value * 1024 if unit == "kB" else value), "bold"))
        case int() | float():
            return draw.text((f"{round(value, 3):,}", "bold"), (f" {unit}".rstrip(), "dim"))
    return draw.text(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False))
