"""How runs are drawn, so that a glance shows what their failures go with."""

from __future__ import annotations

import math
import shlex
from collections import Counter
from collections.abc import Mapping
from datetime import timedelta
from typing import TYPE_CHECKING

from inward._support.text import timestamp
from inward._values import Absent
from inward.cli import draw
from inward.cli.commands.sense import show_number, show_value
from inward.runs import RunRecord, Summary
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
_ROOM_FOR_ALL_COLUMNS = 110
_BINS = 12
_TELLING_SCORE = 1.96  # in standard errors; chance alone passes it for one reading in twenty


def listing(runs: list[RunRecord], width: int) -> Panel:
    is_wide = width >= _ROOM_FOR_ALL_COLUMNS
    charts = [_chart(runs, title, 5 if is_wide else 0) for title in _CHARTS]
    headers = ["id", "name", "state", *_CHARTS]
    rows = [
        [(run.id, draw.ACCENT), run.name, _state(run, is_wide), *cells]
        for run, *cells in zip(runs, *charts, strict=True)
    ]
    if is_wide:
        headers += ["started (UTC)", ">took"]
        rows = [[*row, *_times(run)] for row, run in zip(rows, runs, strict=True)]
    return draw.panel(
        "Runs", draw.table(rows, headers=headers, empty="no runs yet"), subtitle="newest first"
    )


def one(run: RunRecord, units: Mapping[str, str]) -> Panel:
    facts = {
        "state": _state(run, is_wide=True),
        "started": draw.text(timestamp(run.started_at), (f" {_times(run)[1]}", "dim")),
        "addr": draw.text(run.addr, (f" child of {run.parent}" if run.parent else "", "dim")),
        **({"command": draw.text(shlex.join(run.command))} if run.command else {}),
        **{key: show_value(value, units.get(key, "")) for key, value in run.conditions.items()},
        **{key: show_value(Absent(reason)) for key, reason in run.absences.items()},
    }
    table = draw.table(((name, draw.ACCENT), value) for name, value in facts.items())
    return draw.panel(run.id, table, subtitle=run.name)


def comparison(summary: Summary, units: Mapping[str, str]) -> Panel:
    rows, steady = [], []
    for key, found in summary.sensors.items():
        values = found.succeeded.values + found.failed.values
        if (low := min(values)) == (high := max(values)) and len(values) > 1 and "." in key:
            continue  # a part of a nested reading that never moved
        if low == high == 0:
            steady.append(key)
            continue
        groups = zip((found.succeeded, found.failed), ("green", "red"), strict=True)
        cells = [_histogram(s, low, high, colour, units.get(key, "")) for s, colour in groups]
        rows.append((draw.text((key, draw.ACCENT), _verdict(found)), *cells))
    headers = "reading", "succeeded: spread, median, runs", "failed or lost"
    return draw.panel(
        summary.name or "All runs",
        draw.table(rows, headers=headers, empty="no run has ended with a reading"),
        *([draw.text((f"Always 0: {', '.join(steady)}", "dim"))] if steady else []),
        subtitle=", ".join(f"{count:,} {state}" for state, count in summary.runs.items()),
    )


def _state(run: RunRecord, is_wide: bool) -> Text:
    return draw.text(
        draw.state(run.state), (f" {run.exit_code}" if run.exit_code and is_wide else "", "dim")
    )


def _times(run: RunRecord) -> tuple[str, str]:
    took = run.ended_at and timedelta(seconds=(run.ended_at - run.started_at).total_seconds())
    return f"{run.started_at:%m-%d %H:%M}", "" if took is None else str(took)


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
