"""`inward runs list | show`."""

from __future__ import annotations

from argparse import ArgumentParser
from typing import TYPE_CHECKING

from inward._text import timestamp
from inward._values import Absent
from inward.cli import Invocation, draw
from inward.cli.commands.sense import show_value
from inward.runs import RunRecord, get_run, list_runs

if TYPE_CHECKING:
    from rich.panel import Panel


def configure_list(parser: ArgumentParser) -> None:
    parser.add_argument("--name", help="only runs of this name")
    parser.add_argument(
        "--limit", type=int, default=50, metavar="N", help="0 for all (default: %(default)s)"
    )


def run_list(call: Invocation) -> None:
    runs = list_runs(call.kernel, name=call.args.name, limit=call.args.limit or None)
    call.output.show(runs, lambda: _list_view(runs))


def configure_show(parser: ArgumentParser) -> None:
    parser.add_argument("id", metavar="ID")


def run_show(call: Invocation) -> None:
    run = get_run(call.kernel, call.args.id)
    call.output.show(run, lambda: _show_view(run))


def _list_view(runs: list[RunRecord]) -> Panel:
    rows = [
        ((r.id, draw.ACCENT), r.name, draw.state(r.state), timestamp(r.started_at)) for r in runs
    ]
    table = draw.table(rows, headers=("id", "name", "state", "started"), empty="no runs yet")
    return draw.panel("Runs", table, subtitle="newest first")


def _show_view(run: RunRecord) -> Panel:
    facts = {
        "state": draw.state(run.state),
        "started": draw.text(timestamp(run.started_at)),
        **{key: show_value(value) for key, value in run.conditions.items()},
        **{key: show_value(Absent(reason)) for key, reason in run.absences.items()},
    }
    table = draw.table(((name, draw.ACCENT), value) for name, value in facts.items())
    return draw.panel(run.id, table, subtitle=run.name)
