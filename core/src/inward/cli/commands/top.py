"""`inward top`."""

from __future__ import annotations

import json
import sys
from argparse import ArgumentParser
from collections import defaultdict, deque
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, suppress
from datetime import datetime
from itertools import islice
from typing import TYPE_CHECKING, Any

from attrs import field, frozen

from inward._errors import InwardError
from inward._kernel import Kernel
from inward._support.text import printable_json
from inward._values import OMIT, Health
from inward.cli import Invocation, Output, draw, whole_number
from inward.cli._options import seconds
from inward.cli.commands import doctor, sense
from inward.conditions import Reading, as_record
from inward.conditions._figures import figures
from inward.runs import Call, list_runs
from inward.runs._calls import read_calls
from inward.runs._rows import find_row
from inward.storage import to_data

if TYPE_CHECKING:
    from rich.console import RenderableType
    from rich.text import Text

_MAX_RUNS = 20
_FRAME_LINES = 2
_NAME_WIDTH, _HISTORY = 36, 24  # with a number, they fill 80 columns


@frozen(kw_only=True)
class LiveRun:
    id: str
    name: str
    started_at: datetime
    prompt_tokens: int
    ctx_limit: int | None
    latest_call: Call | None


@frozen(kw_only=True)
class Frame:
    """One refresh. `runs` is `None` if the ledger cannot be read."""

    at: datetime
    runs: list[LiveRun] | None
    conditions: dict[str, Any]
    warnings: list[str]
    health: dict[str, Health]
    readings: list[Reading] = field(metadata=OMIT)


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--interval", type=seconds, default=2.0, metavar="S", help="default: 2")
    add(
        "--count",
        type=whole_number(least=1),
        metavar="N",
        help="end after N refreshes (default: never on a terminal, 1 in a pipe)",
    )


def run(call: Invocation) -> None:
    output = call.output
    count = call.args.count or (None if output.is_terminal else 1)
    with closing(sense.every(call.args.interval, call)) as watch:
        frames = (_frame(call.kernel, readings) for readings in islice(watch, count))
        if output.format == "json":
            for frame in frames:
                output.write(f"{printable_json(json.dumps(to_data(frame)))}\n")
        else:
            _draw(output, frames)


def _draw(output: Output, frames: Iterator[Frame]) -> None:
    history, console = (
        defaultdict[str, deque[Any]](lambda: deque(maxlen=_HISTORY)),
        output.console(),
    )
    with suppress(KeyboardInterrupt), sense.redrawing(output) as redraw:
        for frame in frames:
            for sensor, value in frame.readings:
                history[sensor.name].append(value)
            height = console.height - 1 if output.is_terminal else sys.maxsize
            runs = _runs_view(frame, most=max(height // 5, 1))
            room = height - len(console.render_lines(runs)) - _FRAME_LINES
            redraw(draw.stack(runs, _conditions_view(frame, history, room, console.width)))


def _frame(kernel: Kernel, readings: list[Reading]) -> Frame:
    return Frame(
        at=kernel.now(),
        runs=_live_runs(kernel),
        conditions=as_record(readings),
        warnings=sense.warnings_of(readings),
        health=doctor.quick_checks(kernel, only_live=True),
        readings=readings,
    )


def _live_runs(kernel: Kernel) -> list[LiveRun] | None:
    with suppress(InwardError):
        return [
            LiveRun(
                id=found.id,
                name=found.name,
                started_at=found.started_at,
                prompt_tokens=find_row(kernel, found.id)["prompt_tokens"],
                ctx_limit=found.situation["ctx_limit"],
                latest_call=next(iter(read_calls(kernel.home, found.id, latest=1)), None),
            )
            for found in list_runs(kernel, states=["running"], limit=_MAX_RUNS)
        ]
    return None


def _runs_view(frame: Frame, *, most: int) -> RenderableType:
    live_runs = frame.runs or []
    rows = (
        (
            (live.id, draw.ACCENT),
            live.name,
            draw.duration(int((frame.at - live.started_at).total_seconds())),
            _context(live),
            _latest(live.latest_call, frame.at),
        )
        for live in live_runs[:most]
    )
    runs = draw.table(
        rows,
        headers=("id", "name", ">for", "context", "latest call"),
        empty="the ledger cannot be read; see `inward doctor`" if frame.runs is None else "none",
    )
    checks = (
        draw.state(h.state, (f"{name} ", "bold"), h.detail) for name, h in frame.health.items()
    )
    shown = f"{most} of {len(live_runs)}, " if live_runs[most:] else ""
    return draw.panel("Live runs", runs, *checks, subtitle=f"{shown}{frame.at:%H:%M:%S} UTC")


def _conditions_view(
    frame: Frame, history: Mapping[str, Sequence[Any]], room: int, width: int
) -> RenderableType:
    """A line for each number, in so many lines. Warnings go first."""
    lines = [draw.state("warning", warning) for warning in frame.warnings]
    for sensor, reading in frame.readings:
        for label, value in figures(reading).items():
            name = draw.text((sensor.name, draw.ACCENT), (f" {label or ''}", "dim"))
            name.truncate(_NAME_WIDTH, overflow="ellipsis", pad=True)
            number = sense.show_number(value, sense.unit_of(sensor))
            earlier = [figures(each).get(label) for each in history[sensor.name]]
            trend = sense.trend(earlier, sensor.unit)
            lines.append(draw.text(name, (f"{number:>14}  ", "bold"), trend))
    for line in lines:
        line.truncate(width - 4, overflow="ellipsis")
    shown = f"{max(room, 1)} of {len(lines)}; " if lines[max(room, 1) :] else ""
    return draw.panel("Conditions", *lines[: max(room, 1)], subtitle=f"{shown}q ends it")


def _context(live: LiveRun) -> Text:
    if not live.ctx_limit:
        return draw.text(f"{live.prompt_tokens:,}" if live.prompt_tokens else "")
    share = live.prompt_tokens / live.ctx_limit
    return draw.text(draw.gauge(share, width=5), f" {share:.0%}")


def _latest(call: Call | None, now: datetime) -> Text:
    if not call:
        return draw.text(("none yet", "dim"))
    age = draw.duration(max(int((now - call.ended_at).total_seconds()), 0))
    failure = f" ✗ {call.error}" if call.error else ""
    return draw.text(call.name or call.kind, (failure, "red"), (f" {age} ago", "dim"))
