"""One run, drawn to answer: was it the machine or the agent?"""

from __future__ import annotations

import shlex
from collections.abc import Iterator, Mapping
from datetime import datetime
from typing import TYPE_CHECKING

from inward._support.text import counted, timestamp
from inward._values import Absent
from inward.cli import draw
from inward.cli.commands import run_timeline
from inward.cli.commands.run_views import state_of
from inward.cli.commands.sense import show_value
from inward.conditions._figures import figures, is_number
from inward.runs import Call, RunRecord
from inward.runs._calls import nested
from inward.runs._difference import totals
from inward.runs._verdict import STALLS, TELLING_PRESSURE, TELLING_SHARE, Verdict, share_stalled

if TYPE_CHECKING:
    from rich.console import RenderableType
    from rich.text import Text

_LATEST_CALLS = 15
_TEXT_CHARACTERS = 200


def view(
    run: RunRecord, verdict: Verdict, now: datetime, units: Mapping[str, str], width: int
) -> RenderableType:
    calls, end = run.calls or [], _end_of(run, now)
    seconds = (end - run.started_at).total_seconds()
    facts = {
        "state": state_of(run),
        "started": draw.text(timestamp(run.started_at), (f" for {draw.duration(seconds)}", "dim")),
        "addr": draw.text(run.addr, (f" child of {run.parent}" if run.parent else "", "dim")),
        **({"command": draw.text(shlex.join(run.command))} if run.command else {}),
        **({"verdict": _verdict(verdict)} if verdict.cause else {}),
        "agent": draw.lines([*_of_the_agent(run, verdict), *_own_use(run)]),
        "machine": draw.lines(_of_the_machine(run, verdict)),
    }
    conditions = {
        **{key: show_value(value, units.get(key, "")) for key, value in run.conditions.items()},
        **{key: show_value(Absent(reason)) for key, reason in run.absences.items()},
    }
    panels = [draw.panel(run.id, _facts(facts), subtitle=run.name)]
    if timeline := run_timeline.view(run, end, width):
        panels.append(draw.panel("Over time", timeline))
    if calls:
        shown = f"the last {_LATEST_CALLS} of {len(calls):,}" if calls[_LATEST_CALLS:] else ""
        panels.append(
            draw.panel("Calls", *_calls(run, nested(calls)[-_LATEST_CALLS:]), subtitle=shown)
        )
    if run.error_output:
        output = draw.lines(map(draw.text, run.error_output.splitlines()))
        panels.append(draw.panel("Error output", output, subtitle="its end"))
    return draw.stack(*panels, draw.panel("Conditions", _facts(conditions)))


def _end_of(run: RunRecord, now: datetime) -> datetime:
    """A lost run has no `ended_at`."""
    times = [*(c.ended_at for c in run.calls or ()), *(s.at for s in run.samples or ())]
    return max([now if run.state == "running" else run.ended_at or run.started_at, *times])


def _facts(facts: Mapping[str, Text]) -> RenderableType:
    return draw.table(((name, draw.ACCENT), value) for name, value in facts.items())


def _verdict(verdict: Verdict) -> Text:
    said = "unclear" if verdict.cause == "unclear" else f"the {verdict.cause}"
    return draw.lines([draw.text((said, "bold")), *map(draw.text, verdict.reasons)])


def _own_use(run: RunRecord) -> Iterator[Text]:
    own = figures(run.conditions.get("command_usage"))
    sizes = {"peak_memory_bytes": "of memory", "read_bytes": "read", "written_bytes": "written"}
    if "cpu_seconds" in own:
        parts = [f"{draw.size(own[key])} {what}" for key, what in sizes.items() if own.get(key)]
        yield draw.text(
            ("  took ", "dim"),
            ", ".join([f"{draw.duration(own['cpu_seconds'])} of processor", *parts]),
        )


def _of_the_agent(run: RunRecord, verdict: Verdict) -> Iterator[Text]:
    if verdict.cause == "agent":
        yield draw.state("error", verdict.reasons[0])
    if not run.calls:
        yield draw.state("unknown", "no call was reported")
        return
    sums = totals(run)
    work = [
        counted(sums[f"{kind}_calls"], f"{kind} call")
        + (f" in {draw.duration(took)}" if (took := sums[f"{kind}_seconds"]) else "")
        for kind in ("model", "tool")
        if sums[f"{kind}_calls"]
    ]
    yield draw.state("ok" if verdict.cause != "agent" else "unknown", ", ".join(work))
    if failed := [call for call in run.calls if call.error]:
        last = f"{failed[-1].name or failed[-1].kind}: {failed[-1].error}"
        yield draw.state("error", f"{counted(len(failed), 'call')} failed; the last was {last}")
    if (pressure := run.conditions.get("peak_context_pressure", 0)) >= TELLING_PRESSURE:
        yield draw.state("warning", f"a prompt took {pressure:.0%} of the window")


def _of_the_machine(run: RunRecord, verdict: Verdict) -> list[Text]:
    """A stall that is not to blame is told, but not marked."""
    stalled = "warning" if verdict.cause in ("machine", None) else "unknown"
    known = {key: value for key, value in run.conditions.items() if is_number(value)}
    signs = [
        draw.state(stalled, f"some task {what} for {share:.0%} of the time")
        for key, what in STALLS.items()
        if (share := share_stalled(run, key)) >= TELLING_SHARE
    ]
    signs += (draw.state("warning", warning) for warning in run.warnings)
    if kills := known.get("oom_kills"):
        signs.append(draw.state("error", f"{counted(int(kills), 'kill')} for lack of memory"))
    if others := figures(run.conditions.get("busiest_others")) if signs else {}:
        busy = (f"{name} {draw.duration(took)}" for name, took in others.items())
        signs.append(draw.text(("  busiest beside it ", "dim"), ", ".join(busy)))
    signs += (
        draw.state("error", f"{disk} is full") for disk in run.conditions.get("full_disks", ())
    )
    if not signs and not known.keys() & (STALLS.keys() - {"cpu_throttled_seconds"}):
        return [draw.state("unknown", "stalls were not measured")]
    return signs or [draw.state("ok", "no sign of starvation")]


def _calls(run: RunRecord, calls: list[tuple[int, Call]]) -> Iterator[RenderableType]:
    rows = (
        (
            (f"+{max((call.at - run.started_at).total_seconds(), 0):,.3f} s", "dim"),
            call.kind,
            draw.text(
                (_branch(depth), "dim"),
                call.name or "",
                (f" ✗ {call.error}" if call.error else "", "red"),
            ),
            *(_count(n) for n in (call.prompt_tokens, call.cached_tokens, call.output_tokens)),
            "" if call.seconds is None else draw.duration(call.seconds),
        )
        for depth, call in calls
    )
    yield draw.table(
        rows, headers=(">at", "kind", "name", ">prompt", ">cached", ">output", ">took")
    )
    if last := next((call for _, call in reversed(calls) if call.prompt or call.answer), None):
        for title, text in (("last prompt", last.prompt), ("last answer", last.answer)):
            if text:
                cut = "…" if text[_TEXT_CHARACTERS:] else ""
                yield draw.text((f"{title} ", "dim"), cut + text[-_TEXT_CHARACTERS:])


def _branch(depth: int) -> str:
    return f"{'  ' * min(depth - 1, 8)}└ " if depth else ""


def _count(count: int | None) -> str:
    return "" if count is None else f"{count:,}"
