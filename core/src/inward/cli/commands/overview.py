"""Bare `inward`: every output on one screen."""

from __future__ import annotations

from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, Any

from attrs import frozen

from inward._declarations import Profile
from inward._kernel import Kernel
from inward._values import Health
from inward.capabilities import advertise
from inward.cli import Invocation, draw
from inward.cli._builtins import VERSION
from inward.cli.commands import capabilities, doctor, plugins, sense, status
from inward.conditions import as_record
from inward.conditions import sense as read_sensors

if TYPE_CHECKING:
    from rich.console import RenderableType
    from rich.panel import Panel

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
        standing = pool.submit(status.gather, kernel)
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
            SideBySide(status.view(standing.result()), sense.view(readings.result())),
            SideBySide(capabilities.view(offered.result()), _profiles_view(profiles)),
            SideBySide(plugins.view(reports), _health_view(health.result())),
        )

    overview: dict[str, Any] = {
        "status": standing.result(),
        "conditions": as_record(readings.result()),
        "capabilities": offered.result(),
        "profiles": profiles,
        "plugins": reports,
        "health": health.result(),
    }
    call.output.show(overview, view)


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
        draw.text(("the truth about your own situation", "italic")),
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
    return draw.panel("Profiles", table, subtitle="how can I read?")


def _health_view(verdicts: dict[str, Health]) -> Panel:
    rows = [
        (draw.state(health.state, name), draw.text(health.detail, (f" {health.recovery}", "dim")))
        for name, health in verdicts.items()
    ]
    return draw.panel("Health", draw.table(rows))
