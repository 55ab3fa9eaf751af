"""`inward runs …`."""

import os
from argparse import ArgumentParser, ArgumentTypeError
from datetime import timedelta
from typing import get_args

from inward._declarations import Sensor
from inward._errors import InwardError, UsageError
from inward._kernel import Kernel
from inward._support.text import counted
from inward.cli import Invocation, draw, whole_number
from inward.cli._names import offer_runs
from inward.cli._options import moment
from inward.cli.commands import run_story, run_views
from inward.cli.commands.sense import unit_of
from inward.runs import (
    Call,
    LedgerError,
    current_run_id,
    get_run,
    list_runs,
    prune,
    record_calls,
    summarize,
)
from inward.runs._calls import MAX_SECONDS
from inward.runs._difference import difference
from inward.runs._reporting import TOTALS_ONLY, record_report
from inward.runs._rows import State
from inward.runs._usage import read_usage
from inward.runs._verdict import verdict_on
from inward.storage import read_input, to_data

_WHEN = "a date, a local time, or an age such as 12h or 7d"


def configure_summary(parser: ArgumentParser, limit: int = 0) -> None:
    parser.add_argument("--name", help="only runs of this name")
    parser.add_argument(
        "--limit",
        type=whole_number(),
        default=limit,
        metavar="N",
        help="only the latest N; 0 for all (default: %(default)s)",
    )


def run_summary(call: Invocation) -> None:
    args, problems = call.args, list[InwardError]()
    summary = summarize(call.kernel, name=args.name, limit=args.limit or None, problems=problems)
    call.output.show(summary, lambda: run_views.comparison(summary, _units(call.kernel)))
    _note_damage(call, problems)


def configure_list(parser: ArgumentParser) -> None:
    configure_summary(parser, limit=50)
    add, states = parser.add_argument, get_args(State)
    add("--state", action="append", default=[], type=str.lower, choices=states, help="or several")
    add("--since", type=moment, metavar="WHEN", help=f"started at or after: {_WHEN}")
    add("--until", type=moment, metavar="WHEN", help="started before")


def run_list(call: Invocation) -> None:
    args, problems = call.args, list[InwardError]()
    runs = list_runs(
        call.kernel,
        name=args.name,
        states=args.state,
        since=args.since,
        until=args.until,
        limit=args.limit or None,
        problems=problems,
    )
    now = call.kernel.now()
    call.output.show(runs, lambda: run_views.listing(runs, now, call.output.console().width))
    _note_damage(call, problems)


def configure_show(parser: ArgumentParser) -> None:
    offer_runs(parser.add_argument("id", metavar="ID", help="a run's id, or its start"))


def run_show(call: Invocation) -> None:
    kernel, run = call.kernel, get_run(call.kernel, call.args.id)
    verdict, console = verdict_on(kernel, run), call.output.console
    call.output.show(
        {**to_data(run), "verdict": verdict},
        lambda: run_story.view(run, verdict, kernel.now(), _units(kernel), console().width),
    )


def configure_diff(parser: ArgumentParser) -> None:
    for name in ("a", "b"):
        offer_runs(parser.add_argument(name, metavar=name.upper(), help="a run's id, or its start"))


def run_diff(call: Invocation) -> None:
    found = difference(get_run(call.kernel, call.args.a), get_run(call.kernel, call.args.b))
    call.output.show(found, lambda: run_views.side_by_side(found, _units(call.kernel)))


def configure_prune(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--before", "--older-than", type=moment, metavar="WHEN", help=f"ended before: {_WHEN}")
    add("--keep", type=whole_number(), metavar="N", help="spare the latest N")
    add("--name", help="only runs of this name")
    add("--dry-run", action="store_true", help="only say how many would go")


def run_prune(call: Invocation) -> None:
    args = call.args
    if args.before is None and args.keep is None:
        raise UsageError(
            "Say which runs are to go.", recovery="For example: --older-than 30d, or --keep 1000."
        )
    result = prune(
        call.kernel, before=args.before, keep=args.keep or 0, name=args.name, dry_run=args.dry_run
    )
    line = f"{'Would remove' if result.dry_run else 'Removed'} {counted(result.removed, 'run')}."
    call.output.show(result, lambda: draw.state("ok", line))


def configure_observe(parser: ArgumentParser) -> None:
    add = parser.add_mutually_exclusive_group(required=True).add_argument
    add("--tokens", type=whole_number(), metavar="N", help="the tokens of a model's prompt")
    add("--usage", metavar="FILE", help="a model's response, as JSON; - for standard input")
    add("--tool", metavar="NAME", help="it was a call to this tool")
    add = parser.add_argument
    add("--name", help="the model (default: the response's)")
    add("--seconds", type=_duration, metavar="S", help="how long it took")
    add("--error", metavar="TEXT", help="how it failed")
    offer_runs(add("--run", metavar="ID", help="default: INWARD_RUN"))


def run_observe(call: Invocation) -> None:
    args = call.args
    # Inside `inward run`, a ledger that is broken must not fail the command that reports to it.
    is_inside = not args.run and "INWARD_RUN" in os.environ
    if not (run_id := args.run or current_run_id()) and not is_inside:
        raise UsageError(
            "There is no run to record this for.",
            recovery="Use it inside `inward run`, or give --run.",
        )
    try:
        if not run_id:
            raise LedgerError("The run is not on record.", recovery="")
        if args.tool is None:
            count = _record_model(call, run_id)
        else:
            count = None
            _record_tool(call, run_id)
    except LedgerError as error:
        if not is_inside:
            raise
        call.output.note(f"inward: the call was not recorded. {error.message}", style="yellow")
        return
    what = "it" if count is None else f"a prompt of {counted(count, 'token')}"
    line = f"Recorded {what} for {run_id}."
    call.output.show({"run_id": run_id, "prompt_tokens": count}, lambda: draw.state("ok", line))


def _record_model(call: Invocation, run_id: str) -> int | None:
    args = call.args
    report = read_usage(args.tokens if args.usage is None else read_input(args.usage))
    details = {"name": args.name, "seconds": args.seconds, "error": args.error}
    record_report(call.kernel, run_id, report, window=None, **details)
    if report.calls and report.largest_prompt is None:
        call.output.note(TOTALS_ONLY, style="yellow")
    return report.largest_prompt


def _record_tool(call: Invocation, run_id: str) -> None:
    args = call.args
    began = call.kernel.now() - timedelta(seconds=args.seconds or 0)
    made = Call(at=began, kind="tool", name=args.tool, seconds=args.seconds, error=args.error)
    record_calls(call.kernel, run_id, [made])


def _duration(text: str) -> float:
    if not 0 <= (seconds := float(text)) <= MAX_SECONDS:
        raise ArgumentTypeError(f"{text!r} is not a number of seconds from 0 to {MAX_SECONDS:,}")
    return seconds


def _note_damage(call: Invocation, problems: list[InwardError]) -> None:
    if problems:
        line = f"{counted(len(problems), 'run')} left out. {problems[0].message}"
        call.output.note(line, style="yellow")


def _units(kernel: Kernel) -> dict[str, str]:
    return {s.name: s.unit if s.keep == "increase" else unit_of(s) for s in kernel.declared(Sensor)}
