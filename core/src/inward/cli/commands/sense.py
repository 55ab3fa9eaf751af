"""`inward sense`."""

from __future__ import annotations

import json
import time
from argparse import ArgumentParser
from collections import defaultdict, deque
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING, Any

from inward._declarations import Sensor
from inward._errors import UsageError
from inward._support.text import printable_json
from inward._values import Absent
from inward.cli import Invocation, Output, draw, whole_number
from inward.cli._keys import pausing
from inward.cli._options import seconds
from inward.conditions import Reading, as_prometheus, as_record, sense
from inward.conditions._figures import Rates, figures
from inward.conditions._sensing import read_all

if TYPE_CHECKING:
    from rich.console import RenderableType
    from rich.panel import Panel
    from rich.text import Text

HISTORY = 24


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--watch",
        nargs="?",
        type=seconds,
        const=1.0,
        metavar="SECONDS",
        help="a live view, or in a pipe one line of JSON for each reading (default: every second)",
    )
    add("--count", type=whole_number(least=1), metavar="N", help="end the watch after N readings")


def run(call: Invocation) -> None:
    output = call.output
    is_watch = call.args.watch or call.args.count
    if output.format == "prometheus":
        if is_watch:
            raise UsageError("Metrics cannot be watched.", recovery="Let Prometheus ask again.")
        output.write(as_prometheus(call.kernel))
        return
    if not is_watch:
        readings = sense(call.kernel)
        output.show(as_record(readings), lambda: view(readings))
        for warning in warnings_of(readings) if output.format == "json" else ():
            output.note(warning, style="yellow")
        return
    with closing(every(call.args.watch or 1, call)) as watch:
        _watch(output, islice(watch, call.args.count))


def _watch(output: Output, watch: Iterator[list[Reading]]) -> None:
    if output.format == "json":
        for readings in watch:
            output.write(f"{printable_json(json.dumps(as_record(readings)))}\n")
        return
    history = defaultdict[str, deque[Any]](lambda: deque(maxlen=HISTORY))
    with redrawing(output) as redraw:
        for readings in watch:
            for sensor, value in readings:
                history[sensor.name].append(value)
            redraw(view(readings, history))


@contextmanager
def redrawing(output: Output) -> Iterator[Callable[[RenderableType], None]]:
    """Draws each view over the last one or, in a pipe, below it."""
    from rich.live import Live

    console = output.console()
    with Live(
        console=console, auto_refresh=False, redirect_stdout=False, redirect_stderr=False
    ) as live:
        yield partial(live.update, refresh=True) if output.is_terminal else console.print


def view(readings: list[Reading], history: Mapping[str, Sequence[Any]] | None = None) -> Panel:
    rows = [
        [draw.text((s.name, draw.ACCENT)), show_value(value, unit_of(s))] for s, value in readings
    ]
    if history:
        rows = [
            [*row, _trends(history[r.sensor.name], r.value, r.sensor.unit)]
            for row, r in zip(rows, readings, strict=True)
        ]
    table = draw.table(rows, empty="no sensors are installed")
    subtitle = "live; q ends it" if history else "what the machine has now"
    warnings = (draw.state("warning", warning) for warning in warnings_of(readings))
    return draw.panel("Conditions", table, *warnings, subtitle=subtitle)


def warnings_of(readings: list[Reading]) -> list[str]:
    return [warning for reading in readings if (warning := reading.warning)]


def unit_of(sensor: Sensor) -> str:
    return f"{sensor.unit}/s" if sensor.rate else sensor.unit


def show_value(value: object, unit: str = "") -> Text:
    """A reading for people: sizes in round units, shares with a gauge, absences with a reason."""
    match value:
        case Absent():
            return draw.text((f"absent: {value.reason}", "dim italic"))
        case bool():
            return draw.text(json.dumps(value))
        case int() | float():
            figure = draw.text((show_number(value, unit), "bold"))
            if unit == "kB":  # as the key's name promises
                return draw.text((f"{value:,} kB", "bold"), (f" ({figure.plain})", "dim"))
            return draw.text(draw.gauge(value / 100), " ", figure) if unit == "%" else figure
        case dict() if _is_labelled(value):
            return draw.lines(
                draw.text((f"{k} ", "dim"), show_value(v, unit)) for k, v in value.items()
            )
        case dict():
            parts = [
                draw.text((f"{k} ", "dim"), _flat(v)) for k, v in value.items() if not _is_nil(v)
            ]
            return draw.lines(parts or [draw.text(("none", "dim"))])
    return draw.text(_flat(value))


def show_number(value: float, unit: str) -> str:
    """A figure with its unit."""
    if unit.endswith("/s"):
        return f"{show_number(value, unit.removesuffix('/s'))}/s"
    if unit in ("kB", "bytes"):
        return draw.size(value * 1024 if unit == "kB" else value)
    figure = f"{round(value, 3):,}".removesuffix(".0")
    return f"{figure}{unit}" if unit in ("", "%") else f"{figure} {unit}"


def every(interval: float, call: Invocation) -> Generator[list[Reading], None, None]:
    """Until `q` is pressed."""
    rates = Rates()
    with pausing(is_watched=call.output.is_terminal) as pause:
        while True:
            due = time.monotonic() + interval
            yield read_all(call.kernel, rates)
            if pause(max(0, due - time.monotonic())):
                return


def _is_labelled(value: object) -> bool:
    return isinstance(value, dict) and len(figures(value)) == len(value) > 0


def _trends(history: Sequence[Any], latest: Any, unit: str) -> Text:
    labels = figures(latest) if _is_labelled(latest) else [None]
    return draw.lines(
        trend([figures(value).get(label) for value in history], unit) for label in labels
    )


def trend(values: Sequence[Any], unit: str) -> Text:
    if not (numbers := [value for value in values if isinstance(value, int | float)]):
        return draw.text()
    low = min(0, *numbers)  # from 0, so that a reading that stays high is drawn high
    span = max(100 if unit == "%" else 0, *numbers) - low or 1
    return draw.bars((v - low) / span if isinstance(v, int | float) else None for v in values)


def _is_nil(value: object) -> bool:
    return all(map(_is_nil, value.values())) if isinstance(value, dict) else value == 0


def _flat(value: object) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{key} {_flat(item)}" for key, item in value.items())
    if value is None:
        return "unknown"
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
