"""`inward runs list | show | summary | observe`."""

import os
from argparse import ArgumentParser

from inward._declarations import Sensor
from inward._errors import InwardError, UsageError
from inward._kernel import Kernel
from inward._support.text import counted
from inward.cli import Invocation, draw, whole_number
from inward.cli.commands import run_views
from inward.runs import LedgerError, current_run_id, get_run, list_runs, observe, summarize
from inward.storage import read_input


def configure_list(parser: ArgumentParser, limit: int = 50) -> None:
    parser.add_argument("--name", help="only runs of this name")
    parser.add_argument(
        "--limit",
        type=whole_number(),
        default=limit,
        metavar="N",
        help="only the latest N; 0 for all (default: %(default)s)",
    )


def run_list(call: Invocation) -> None:
    args, problems = call.args, list[InwardError]()
    runs = list_runs(call.kernel, name=args.name, limit=args.limit or None, problems=problems)
    call.output.show(runs, lambda: run_views.listing(runs, call.output.console().width))
    _note_damage(call, problems)


def configure_show(parser: ArgumentParser) -> None:
    parser.add_argument("id", metavar="ID")


def run_show(call: Invocation) -> None:
    run = get_run(call.kernel, call.args.id)
    call.output.show(run, lambda: run_views.one(run, _units(call.kernel)))


def configure_summary(parser: ArgumentParser) -> None:
    configure_list(parser, limit=0)


def run_summary(call: Invocation) -> None:
    args, problems = call.args, list[InwardError]()
    summary = summarize(call.kernel, name=args.name, limit=args.limit or None, problems=problems)
    call.output.show(summary, lambda: run_views.comparison(summary, _units(call.kernel)))
    _note_damage(call, problems)


def configure_observe(parser: ArgumentParser) -> None:
    size = parser.add_mutually_exclusive_group(required=True)
    size.add_argument("--tokens", type=whole_number(), metavar="N", help="the prompt's tokens")
    size.add_argument(
        "--usage",
        metavar="FILE",
        help="a response of OpenAI, Anthropic, Ollama or llama-server; - for standard input",
    )
    parser.add_argument("--run", metavar="ID", help="default: INWARD_RUN")


def run_observe(call: Invocation) -> None:
    args = call.args
    usage = args.tokens if args.usage is None else read_input(args.usage)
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
        count = observe(call.kernel, run_id, usage)
    except LedgerError as error:
        if not is_inside:
            raise
        call.output.note(f"inward: the call was not recorded. {error.message}", style="yellow")
        return
    line = f"Recorded a prompt of {count:,} tokens for {run_id}."
    call.output.show({"run_id": run_id, "prompt_tokens": count}, lambda: draw.state("ok", line))


def _note_damage(call: Invocation, problems: list[InwardError]) -> None:
    if problems:
        line = f"{counted(len(problems), 'run')} left out. {problems[0].message}"
        call.output.note(line, style="yellow")


def _units(kernel: Kernel) -> dict[str, str]:
    return {sensor.name: sensor.unit for sensor in kernel.declared(Sensor)}
