"""Bare `inward`: every output on one screen."""

from __future__ import annotations

from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, Any

from attrs import evolve, frozen

from inward._declarations import Command, Profile
from inward._kernel import Kernel
from inward._support.text import counted
from inward._values import Health
from inward.capabilities import advertise
from inward.cli import Invocation, draw
from inward.cli._builtins import VERSION
from inward.cli.commands import capabilities, doctor, plugins, sense
from inward.conditions import as_record
from inward.conditions import sense as read_sensors
from inward.runs import current_situation
from inward.status import FIELDS, Situation, Status, render

if TYPE_CHECKING:
    from rich.console import RenderableType
    from rich.panel import Panel

_ALONE = "No other run is in progress."
_WORDMARK = (
    "╻┏┓╻╻ ╻┏━┓┏━┓╺┳┓",
    "┃┃┗┫┃╻┃┣━┫┣┳┛ ┃┃",
    "╹╹ ╹┗┻┛╹ ╹╹┗╸╺┻┛",
)


@frozen
class ProfileSummary:
    """An installed profile, and whether anything can answer from it."""

    name: str
    version: str
    adapter_format: str
    determinism: str
    askable: bool
    description: str


def run(call: Invocation) -> None:
    kernel = call.kernel
    if call.args.version:
        call.output.write(f"inward {VERSION}\n")
        return
    with ThreadPoolExecutor(max_workers=5) as pool:  # so that they share one deadline
        standing = pool.submit(_standing, kernel)
        readings = pool.submit(read_sensors, kernel)
        offered = pool.submit(advertise, kernel)
        declared = pool.submit(kernel.declared, Profile)
        health = pool.submit(doctor.quick_checks, kernel)
    profiles = _profiles(declared.result(), health.result())
    reports = plugins.gather(kernel)

    def view() -> RenderableType:
        from inward.cli._console import SideBySide

        return draw.stack(
            _banner(kernel),
            SideBySide(plugins.view(reports), sense.view(readings.result())),
            SideBySide(capabilities.view(offered.result()), _profiles_view(profiles)),
            SideBySide(_standing_view(*standing.result()), _health_view(health.result())),
            _next_steps(kernel, health.result()),  # last, since the top scrolls away
        )

    overview: dict[str, Any] = {
        "status": standing.result()[1],
        "conditions": as_record(readings.result()),
        "capabilities": offered.result(),
        "profiles": profiles,
        "plugins": reports,
        "health": health.result(),
    }
    call.output.show(overview, view)


def _standing(kernel: Kernel) -> tuple[Situation, Status]:
    situation = evolve(current_situation(kernel), now=kernel.now())
    return situation, render(kernel, situation)


def _standing_view(situation: Situation, status: Status) -> Panel:
    """In plain words. `inward status` has the lines that an agent gets."""
    sentences = [f"You are {situation.who}, in {situation.worktree}."]
    if isinstance(others := situation.neighbours, int):
        sentences.append(f"{counted(others, 'other run')} in progress." if others else _ALONE)
    if isinstance(tokens := situation.prompt_tokens, int) and tokens:
        window = f" of {situation.ctx_limit:,}" if situation.ctx_limit else ""
        sentences.append(f"The last prompt of this run took {tokens:,}{window} tokens.")
    theirs = [f"{name}: {value}" for name, value in status.lines.items() if name not in FIELDS]
    hint = draw.text(("`inward status` has the lines for an agent.", "dim"))
    return draw.panel("Status", *map(draw.text, [*sentences, *theirs]), hint)


def _next_steps(kernel: Kernel, verdicts: dict[str, Health]) -> Panel:
    examples = [
        ((f"inward {command.name} {command.example}", "bold"), command.description)
        for command in kernel.declared(Command)
        if command.example
    ]
    first = [
        draw.state(health.state, f"{health.detail} {health.recovery}")
        for health in verdicts.values()
        if health.state != "ok"
    ]
    rows = *examples, (("inward --help", "bold"), "all commands")
    return draw.panel("Next", *first[:1], draw.table(rows))


def _profiles(declared: list[Profile], verdicts: dict[str, Health]) -> list[ProfileSummary]:
    """A health check with a profile's name says whether its runtime can start."""
    unwell = {name for name, health in verdicts.items() if health.state != "ok"}
    return [
        ProfileSummary(
            name=p.name,
            version=p.version,
            adapter_format=p.adapter_format,
            determinism=p.determinism,
            askable=bool(p.load) and p.name not in unwell,
            description=p.description,
        )
        for p in declared
    ]


def _banner(kernel: Kernel) -> RenderableType:
    beside = (
        draw.text(("inward", "bold"), (f" {VERSION}", "dim")),
        draw.text(("ask about your documents; see what your agent ran under", "italic")),
        draw.text((f"home {kernel.home}", "dim")),
    )
    shades = ("bright_cyan", "cyan", "blue")
    mark = [(f" {row}", f"bold {shade}") for row, shade in zip(_WORDMARK, shades, strict=True)]
    return draw.table(zip(mark, beside, strict=True))


def _profiles_view(profiles: list[ProfileSummary]) -> Panel:
    rows = [
        (
            draw.text((p.name, draw.ACCENT)),
            draw.text(
                p.description or p.adapter_format, (" ✓ askable" if p.askable else "", "green")
            ),
        )
        for p in profiles
    ]
    table = draw.table(rows, empty="no profiles are installed")
    return draw.panel("Profiles", table, subtitle="ways to read a document")


def _health_view(verdicts: dict[str, Health]) -> Panel:
    rows = [
        (draw.state(health.state, name), draw.text(health.detail, (f" {health.recovery}", "dim")))
        for name, health in verdicts.items()
    ]
    return draw.panel("Health", draw.table(rows))
