"""`inward plugins`."""

from __future__ import annotations

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, Literal

from attrs import frozen

from inward._kernel import Kernel
from inward._support.text import counted
from inward.capabilities import advertise
from inward.cli import Invocation, draw
from inward.conditions import sense
from inward.status import Situation, render

if TYPE_CHECKING:
    from rich.console import RenderableType
    from rich.panel import Panel
    from rich.text import Text


@frozen(kw_only=True)
class PluginReport:
    """A `degraded` plugin is loaded, but some part of it has a problem."""

    name: str
    distribution: str
    version: str | None
    state: Literal["loaded", "degraded", "failed", "disabled"]
    provides: dict[str, list[str]]
    load_seconds: float | None
    error: str | None


def run(call: Invocation) -> None:
    reports = examine(call.kernel)
    hint = ("Add one with: ", "dim"), "inward plugins install PACKAGE"
    call.output.show(reports, lambda: draw.stack(view(reports, detailed=True), draw.text(*hint)))


def examine(kernel: Kernel) -> list[PluginReport]:
    """Ask every provider first, since its problems show only then."""
    with ThreadPoolExecutor() as pool:
        pool.submit(sense, kernel)
        pool.submit(advertise, kernel)
        pool.submit(render, kernel, Situation(), worktree_seconds=0)
        pool.submit(gather, kernel)
    return gather(kernel)


def gather(kernel: Kernel) -> list[PluginReport]:
    provides: dict[str, dict[str, list[str]]] = {plugin.key: {} for plugin in kernel.plugins}
    for kind in kernel.kinds:
        for declaration, plugin in kernel.providers(kind):
            provides[plugin.key].setdefault(kind.kind, []).append(declaration.name)
    problems = kernel.problems
    return [
        PluginReport(
            name=plugin.name,
            distribution=plugin.distribution,
            version=plugin.version,
            state="degraded" if plugin.state == "loaded" and plugin in problems else plugin.state,
            provides=provides[plugin.key],
            load_seconds=plugin.load_seconds,
            error=plugin.error or _joined(problems.get(plugin, ())),
        )
        for plugin in kernel.plugins
    ]


def _joined(problems: Sequence[str]) -> str | None:
    """Each cause once, with all that it struck, as a wrong setting strikes every sensor."""
    struck: dict[str, list[str]] = {}
    for problem in problems:
        activity, _, cause = problem.partition(": ")
        struck.setdefault(cause, []).append(activity)
    lines = (f"{', '.join(names)}: {cause}".removesuffix(": ") for cause, names in struck.items())
    return "; ".join(lines) or None


def view(reports: list[PluginReport], *, detailed: bool = False) -> Panel:
    parts: list[RenderableType] = [
        draw.table(
            map(_detailed_row, reports), headers=("plugin", "distribution", ">load", "provides")
        )
        if detailed
        else draw.table((draw.state(r.state, r.name), _counts(r)) for r in reports)
    ]
    parts += (draw.text((f"{r.name}: ", "bold red"), r.error) for r in reports if r.error)
    loaded = sum(report.state == "loaded" for report in reports)
    return draw.panel("Plugins", *parts, subtitle=f"{loaded} of {len(reports)} in order")


def _detailed_row(report: PluginReport) -> list[Text]:
    kinds = [
        draw.text((f"{kind} ", "dim"), ", ".join(dict.fromkeys(n.split()[0] for n in names)))
        for kind, names in report.provides.items()
    ]
    seconds = report.load_seconds
    return [
        draw.state(report.state, report.name),
        draw.text(report.distribution, (f" {report.version or ''}", "dim")),
        draw.text(("" if seconds is None else f"{seconds * 1000:.1f} ms", "dim")),
        draw.lines(kinds) if kinds else _counts(report),
    ]


def _counts(report: PluginReport) -> Text:
    counts = [
        counted(len(names), kind.replace("-", " ")) for kind, names in report.provides.items()
    ]
    return draw.text((", ".join(counts) or report.state, "dim"))
