"""How runs are drawn, so that a glance shows what their failures go with."""

from __future__ import annotations

import math
import re
import shlex
from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import TYPE_CHECKING

from inward.cli import draw
from inward.cli.commands.sense import show_number
from inward.conditions._figures import is_number
from inward.runs import RunRecord, Summary
from inward.runs._difference import Difference, Pair
from inward.runs._summary import Comparison, Spread

if TYPE_CHECKING:
    from rich.panel import Panel
    from rich.text import Text

# Each column shows the first of its keys that a run has.
_CHARTS = {
    "load": ("peak_load_avg_1m", "load_avg_1m"),
    "free memory": ("lowest_mem_usable_kb", "mem_available_kb"),
    "context": ("peak_context_pressure",),
}
_ROOM_FOR_ALL_COLUMNS = 115
_TELLING_CHANGE = 0.2
_BINS = 12
_TELLING_SCORE = 1.96  # in standard errors; chance alone passes it for one reading in twenty


def listing(runs: list[RunRecord], now: datetime, width: int) -> Panel:
    is_wide = width >= _ROOM_FOR_ALL_COLUMNS
    titles = list(_CHARTS) if is_wide else ["load"]
    charts = [_chart(runs, title, 5 if is_wide else 0) for title in titles]
    rows = [
        [(run.id, draw.ACCENT), run.name, state_of(run), *_times(run, now), *cells]
        for run, *cells in zip(runs, *charts, strict=True)
    ]
    headers = "id", "name", "state", "start (UTC)", ">took", *titles
    return draw.panel(
        "Runs", draw.table(rows, headers=headers, empty="no runs"), subtitle="newest first"
    )


def side_by_side(found: Difference, units: Mapping[str, str]) -> Panel:
    pairs = [*found.run.items(), *found.calls.items(), *found.conditions.items()]
    rows: list[Sequence[draw.Piece]] = [
        (
            (_without_unit(key, units), draw.ACCENT if pair.a != pair.b else "dim"),
            *(_cell(value, _unit_of(key, units)) for value in (pair.a, pair.b)),
            _change(pair),
        )
        for key, pair in pairs
        if pair.a or pair.b
    ]
    table = draw.table(rows, headers=("", f">{found.a}", f">{found.b}", ">change"))
    return draw.panel("Difference", table, subtitle="without what is 0 or unknown in both")


def _unit_of(key: str, units: Mapping[str, str]) -> str:
    """A label has its sensor's unit. Without one, the name may end in it."""
    by_ending = {"seconds": "s", "bytes": "bytes"}.get(re.split(r"[._]", key)[-1], "")
    return units.get(key) or units.get(key.partition(".")[0]) or by_ending


def _cell(value: object, unit: str) -> str:
    if isinstance(value, int | float):
        return show_number(value, unit)
    return shlex.join(value) if isinstance(value, list) else str(value or "unknown")


def _change(pair: Pair) -> tuple[str, str]:
    if not (is_number(pair.a) and is_number(pair.b) and pair.a > 0 and pair.a != pair.b):
        return "", ""
    change = pair.b / pair.a - 1
    return f"{change:+.0%}", "bold yellow" if abs(change) >= _TELLING_CHANGE else "dim"


def _without_unit(key: str, units: Mapping[str, str]) -> str:
    """Its figures are drawn in round units, which its name must not contradict."""
    return key.removesuffix("_kb") if units.get(key) == "kB" else key


def comparison(summary: Summary, units: Mapping[str, str]) -> Panel:
    rows, steady = [], []
    for key, found in summary.sensors.items():
        values = found.succeeded.values + found.failed.values
        low, high = min(values), max(values)
        if low == high == 0:
            steady.append(key)
            continue
        groups = zip((found.succeeded, found.failed), ("green", "red"), strict=True)
        cells = [_histogram(s, low, high, colour, _unit_of(key, units)) for s, colour in groups]
        rows.append((draw.text((_without_unit(key, units), draw.ACCENT), _verdict(found)), *cells))
    headers = "reading", "succeeded: spread, median, runs", "failed or lost"
    return draw.panel(
        summary.name or "All runs",
        draw.table(rows, headers=headers, empty="no run has ended with a reading"),
        *([draw.text((f"Always 0: {', '.join(steady)}", "dim"))] if steady else []),
        subtitle=", ".join(f"{count:,} {state}" for state, count in summary.runs.items()),
    )


def state_of(run: RunRecord) -> Text:
    return draw.text(draw.state(run.state), (f" {run.exit_code}" if run.exit_code else "", "dim"))


def _times(run: RunRecord, now: datetime) -> tuple[str, str]:
    took = (now - run.started_at).total_seconds() if run.state == "running" else run.seconds
    return f"{run.started_at:%m-%d %H:%M}", "" if took is None else draw.duration(int(took))


def _chart(runs: list[RunRecord], title: str, width: int) -> list[Text]:
    """A bar for each run, to the scale of the largest, and red for a run that went wrong."""
    found = (
        next((r.conditions[k] for k in _CHARTS[title] if k in r.conditions), None) for r in runs
    )
    values = [value if isinstance(value, int | float) else None for value in found]
    top = max([1, *filter(None, values)])
    cells = []
    for run, value in zip(runs, values, strict=True):
        colour = "red" if run.state in ("failed", "lost") else "green"
        if value is None:
            cells.append(draw.text(("-", "dim")))
            continue
        bar = (
            draw.gauge(value / top, width=width, colour=colour)
            if width
            else draw.bars([value / top], colour=colour)
        )
        unit = "kB" if "memory" in title else ""
        figure = f"{value:.0%}" if title == "context" else show_number(value, unit)
        cells.append(draw.text(bar, f" {figure}"))
    return cells


def _histogram(spread: Spread, low: float, high: float, colour: str, unit: str) -> Text:
    if spread.median is None:
        return draw.text(("no readings", "dim italic"))
    bins = Counter(
        min(int((v - low) / (high - low or 1) * _BINS), _BINS - 1) for v in spread.values
    )
    fullest = max(bins.values())
    heights = (bins[index] / fullest if index in bins else None for index in range(_BINS))
    median = f" {show_number(spread.median, unit)}", "bold"
    return draw.text(draw.bars(heights, colour=colour), median, (f" ({spread.count:,})", "dim"))


def _verdict(found: Comparison) -> Text:
    """Marks a difference that a Mann-Whitney test finds unlikely to be chance."""
    if found.failed_higher is None:
        return draw.text()
    first, second = found.succeeded.count, found.failed.count
    error = math.sqrt((first + second + 1) / (12 * first * second))
    score = (found.failed_higher - 0.5) / error
    if abs(score) <= _TELLING_SCORE:
        return draw.text()
    return draw.text((f" ▲ {'higher' if score > 0 else 'lower'} in failures", "bold yellow"))
