"""`inward internalize list | validate | replay | remove | gc | history | schema`."""

from __future__ import annotations

from argparse import ArgumentParser
from pathlib import PurePath
from typing import TYPE_CHECKING

from inward import internalize
from inward._declarations import Command
from inward._support.text import counted, timestamp
from inward.cli import Invocation, draw
from inward.cli._builtins import inward_commands
from inward.cli._options import byte_size
from inward.cli.commands.internalize import configure_inspect
from inward.internalize._records import SCHEMA_VERSION

if TYPE_CHECKING:
    from rich.panel import Panel

configure_replay = configure_remove = configure_inspect


def run_list(call: Invocation) -> None:
    artifacts = internalize.list_artifacts(call.kernel)
    call.output.show(artifacts, lambda: _list_view(artifacts))


def run_validate(call: Invocation) -> int:
    result = internalize.validate(call.kernel)
    call.output.show(result, lambda: _validate_view(result))
    return 0 if result.success else 1


def run_replay(call: Invocation) -> int:
    with call.output.progress() as progress:
        result = internalize.replay(call.kernel, call.args.id, progress=progress)
    line = f"{result.artifact_id} was built again, to the same bytes."
    if not result.success:
        line = f"{result.artifact_id} was {result.expected_hash}, but is now {result.actual_hash}."
    line += "" if result.same_program else " The profile's program has changed since."
    call.output.show(result, lambda: draw.state("ok" if result.success else "error", line))
    return 0 if result.success else 1


def run_remove(call: Invocation) -> None:
    result = internalize.remove(call.kernel, call.args.id)
    line = "Removed {}, which frees {}.".format
    call.output.show(
        result, lambda: draw.state("ok", line(result.artifact_id, draw.size(result.freed_bytes)))
    )


def configure_gc(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--max-size", type=byte_size, metavar="SIZE", help="keep at most this much, such as 5GB"
    )
    parser.add_argument("--dry-run", action="store_true", help="only say what would go")


def run_gc(call: Invocation) -> None:
    cap = call.args.max_size
    result = internalize.gc(call.kernel, max_size=cap, dry_run=call.args.dry_run)
    call.output.show(result, lambda: _gc_view(result))
    if cap is not None and result.kept_bytes > cap:
        call.output.note("The store stays above that size: what is left is in use or unreadable.")


def run_history(call: Invocation) -> None:
    events = list(internalize.history(call.kernel))
    rows = (
        (timestamp(e.timestamp), e.op.partition(".")[2], (e.artifact_id, draw.ACCENT), e.session_id)
        for e in events
    )
    headers = "time", "event", "artifact", "session"
    call.output.show(events, lambda: draw.panel("History", draw.table(rows, headers=headers)))


def run_schema(call: Invocation) -> None:
    commands = [
        {"name": command.name.removeprefix("internalize "), "parameters": _parameters(command)}
        for command in inward_commands(call.kernel.context())
        if command.name.startswith("internalize ")
    ]
    call.output.show(
        {
            "name": "internalize",
            "version": SCHEMA_VERSION,
            "description": "Verified, leased context artifacts, from creation to removal",
            "commands": commands,
            "schemas": internalize.schemas(),
        }
    )


def _parameters(command: Command) -> list[str]:
    parser = ArgumentParser(add_help=False)
    if command.configure:
        command.configure(parser)
    return [*(action.dest for action in parser._actions), "format"]


def _list_view(artifacts: list[internalize.ArtifactSummary]) -> Panel:
    rows = [
        (
            draw.state(a.state, a.artifact_id),
            a.source_title or PurePath(a.source_path or "").name,
            a.internalizer_profile or "",
            "" if a.size_bytes is None else draw.size(a.size_bytes),
            draw.text(
                ", ".join(a.sessions), ("" if a.state == "present" else f" {a.state}", "yellow")
            ),
        )
        for a in artifacts
    ]
    headers = "artifact", "source", "profile", ">size", "leased to"
    total = draw.size(sum(artifact.size_bytes or 0 for artifact in artifacts))
    errors = (draw.text((artifact.error, "red")) for artifact in artifacts if artifact.error)
    return draw.panel("Artifacts", draw.table(rows, headers=headers), *errors, subtitle=total)


def _validate_view(result: internalize.ValidateResult) -> Panel:
    lines = [
        draw.text(draw.state("error", problem.message), (f" {problem.recovery}", "dim"))
        for problem in result.problems
    ]
    checked = f"artifacts {result.artifacts_checked}, leases {result.leases_checked}"
    return draw.panel("Validation", *lines or [draw.state("ok", "All in order.")], subtitle=checked)


def _gc_view(result: internalize.GcResult) -> Panel:
    rows: list[tuple[tuple[str, str], str, str]] = [
        (
            (f"{r.model}, converted" if r.model else r.artifact_id, draw.ACCENT),
            r.reason,
            r.session_id or draw.size(r.size_bytes),
        )
        for r in result.removed
    ]
    if result.leftovers:
        rows.append(((counted(len(result.leftovers), "other file"), draw.ACCENT), "left over", ""))
    return draw.panel(
        "Would remove" if result.dry_run else "Removed",
        draw.table(rows, empty="nothing"),
        subtitle=f"{draw.size(result.freed_bytes)} freed, {draw.size(result.kept_bytes)} kept",
    )
