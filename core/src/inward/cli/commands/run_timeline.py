"""A run's calls and samples on one time axis."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from itertools import pairwise
from typing import TYPE_CHECKING

from inward.cli import draw
from inward.conditions._figures import is_number
from inward.runs import Call, RunRecord
from inward.runs._verdict import STALLS

if TYPE_CHECKING:
    from rich.console import RenderableType
    from rich.text import Text

_BESIDE_THE_CHART = 38  # the frame, the titles and the scales

_Stretch = tuple[datetime, datetime, float]
_Row = tuple[str, "Text", str]


class _Axis:
    def __init__(self, start: datetime, end: datetime, width: int) -> None:
        self._start, self.width = start, width
        self.seconds = max((end - start).total_seconds(), 0.001)

    def columns(
        self, stretches: Iterable[_Stretch], pick: Callable[[float, float], float] = max
    ) -> list[float | None]:
        """For each column, the `pick` of the values whose stretches of time reach into it."""
        found: list[float | None] = [None] * self.width
        for start, end, value in stretches:
            for column in range(self._column(start), self._column(end) + 1):
                found[column] = value if (old := found[column]) is None else pick(old, value)
        return found

    def _column(self, time: datetime) -> int:
        share = (time - self._start).total_seconds() / self.seconds
        return min(max(int(share * self.width), 0), self.width - 1)


def view(run: RunRecord, end: datetime, width: int) -> RenderableType | None:
    """Gives `None` for a run with neither calls nor samples."""
    axis = _Axis(run.started_at, end, max(width - _BESIDE_THE_CHART, 12))
    if not (rows := [*_calls(run, axis), *_context(run, axis), *_machine(run, axis)]):
        return None
    scale = draw.text(("0" + draw.duration(axis.seconds).rjust(axis.width - 1), "dim"))
    return draw.table(
        ((title, draw.ACCENT), chart, (note, "dim"))
        for title, chart, note in [*rows, ("", scale, "")]
    )


def _calls(run: RunRecord, axis: _Axis) -> Iterator[_Row]:
    for kind, colour in (("model", "magenta"), ("tool", "blue")):
        if calls := [call for call in run.calls or () if call.kind == kind]:
            failed = axis.columns((c.at, c.ended_at, c.error is not None) for c in calls)
            marks = {None: ("·", "bright_black"), False: ("█", colour), True: ("✗", "bold red")}
            chart = draw.text(*(marks[None if f is None else bool(f)] for f in failed))
            yield f"{kind}s", chart, f"{len(calls):,}"


def _context(run: RunRecord, axis: _Axis) -> Iterator[_Row]:
    sized: list[Call] = [call for call in run.calls or () if call.prompt_tokens]
    if not sized:
        return
    until = [*(call.at for call in sized[1:]), sized[-1].ended_at]
    tokens = axis.columns(
        (call.at, end, call.prompt_tokens or 0) for call, end in zip(sized, until, strict=True)
    )
    peak, window = max(filter(None, tokens)), run.situation.get("ctx_limit")
    note = f"to {peak / window:.0%}" if window else f"to {peak:,} tokens"
    yield "context", _bars(tokens, window or peak, "magenta"), note


def _machine(run: RunRecord, axis: _Axis) -> Iterator[_Row]:
    if load := _sampled(run, "peak_load_avg_1m"):
        peak, cpus = max(value for *_, value in load), run.conditions.get("cpus_usable")
        top = max(peak, cpus) if is_number(cpus) else peak
        yield "load", _bars(axis.columns(load), top, draw.ACCENT), f"to {peak:g}"
    if memory := _sampled(run, "lowest_mem_usable_kb"):
        values = [value for *_, value in memory]
        chart = _bars(axis.columns(memory, min), max(values), "green")
        yield "free memory", chart, f"down to {draw.size(min(values) * 1024)}"
    if stalls := [share for name in STALLS for share in _shares(_sampled(run, name))]:
        worst = max(value for *_, value in stalls)
        yield "stalls", _bars(axis.columns(stalls), 1, "yellow"), f"to {worst:.0%}"


def _sampled(run: RunRecord, name: str) -> list[_Stretch]:
    points = [
        (s.at, s.readings[name]) for s in run.samples or () if is_number(s.readings.get(name))
    ]
    return [(start, *point) for (start, _), point in pairwise([(run.started_at, 0), *points])]


def _shares(counts: list[_Stretch]) -> Iterator[_Stretch]:
    """The share of each stretch that a count of seconds grew by. It is exact to a tenth."""
    for (*_, before), (start, end, after) in pairwise(counts):
        yield start, end, min((after - before) / max((end - start).total_seconds(), 1), 1)


def _bars(values: list[float | None], top: float, colour: str) -> Text:
    return draw.bars((None if v is None else v / (top or 1) for v in values), colour=colour)
