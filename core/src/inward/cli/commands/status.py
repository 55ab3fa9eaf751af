"""`inward status`."""

from __future__ import annotations

from argparse import ArgumentParser
from typing import TYPE_CHECKING, get_args

from attrs import evolve

from inward._kernel import Kernel
from inward.cli import Invocation, draw
from inward.cli._names import offer_runs
from inward.runs import current_situation
from inward.status import FIELDS, Status, render, tool_definition
from inward.status._tool import ToolShape

if TYPE_CHECKING:
    from rich.panel import Panel
    from rich.text import Text


def configure(parser: ArgumentParser) -> None:
    offer_runs(
        parser.add_argument(
            "--run", metavar="ID", help="default: INWARD_RUN, else an unrecorded run"
        )
    )
    parser.add_argument(
        "--tool-definition",
        choices=get_args(ToolShape),
        help="print instead how to offer the status to a model",
    )


def run(call: Invocation) -> None:
    if call.args.tool_definition:
        call.output.show(tool_definition(call.args.tool_definition))
        return
    status = gather(call.kernel, call.args.run)
    if call.output.format == "text" and not call.output.is_terminal:
        call.output.write(f"{status.text}\n")
    else:
        call.output.show(status, lambda: view(status))


def gather(kernel: Kernel, run_id: str | None = None) -> Status:
    return render(kernel, evolve(current_situation(kernel, run_id=run_id), now=kernel.now()))


def view(status: Status) -> Panel:
    rows = [
        ((f"{name}:", draw.ACCENT if name in FIELDS else "magenta"), _value(name, value))
        for name, value in status.lines.items()
    ]
    return draw.panel("Status", draw.table(rows), subtitle="where do I stand?")


def _value(name: str, value: str) -> Text:
    main, bracket, aside = value.partition(" (") if name in FIELDS else (value, "", "")
    line = draw.text((main, "dim" if main == "none" else ""), (bracket + aside, "dim"))
    line.highlight_regex("(size )?unreadable: .*", "yellow")
    used, _, window = value.partition("/")
    if name == "ctx" and used.isdigit() and window.isdigit():
        return draw.text(line, "  ", draw.gauge(int(used) / int(window)))
    return line
