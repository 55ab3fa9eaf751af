"""`inward doctor`."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from attrs import asdict

from inward._declarations import HealthCheck
from inward._errors import InwardError, describe, expect
from inward._isolation import slowdown
from inward._kernel import Kernel
from inward._values import Absent, Context, Health, Progress
from inward.cli import Invocation, draw
from inward.cli.commands import plugins
from inward.conditions import sense

if TYPE_CHECKING:
    from rich.panel import Panel
    from rich.text import Text

_SLOW_IMPORT_SECONDS = 0.25
_LIGHT_IMPORT_SECONDS = 0.1  # on a busy machine, even such an import takes long
_SEE_PLUGIN = "See `inward plugins` for whose check this is, and tell its author."


def run(call: Invocation) -> int:
    with call.output.progress() as progress:
        verdicts = quick_checks(call.kernel) | _thorough_checks(call.kernel, progress)
        progress("Checking the plugins")
        verdicts |= _plugin_checks(call.kernel) | _slow_plugins(call.kernel) | _levels(call.kernel)
    rows = [{"name": name, **asdict(health)} for name, health in verdicts.items()]
    call.output.show(rows, lambda: _view(verdicts))
    return int(any(health.state == "error" for health in verdicts.values()))


def quick_checks(kernel: Kernel, *, only_live: bool = False) -> dict[str, Health]:
    """The verdicts of the checks that share the deadline."""
    quick = [p for p in kernel.providers(HealthCheck) if not p.declaration.thorough]
    if only_live:
        quick = [provider for provider in quick if provider.declaration.live]
    return {
        check.name: _unanswered(verdict.reason) if isinstance(verdict, Absent) else verdict
        for check, verdict in kernel.consult(quick, partial(_verdict, kernel.context()))
        if verdict
    }


def _thorough_checks(kernel: Kernel, progress: Progress) -> dict[str, Health]:
    verdicts: dict[str, Health | None] = {}
    for check in (check for check in kernel.declared(HealthCheck) if check.thorough):
        progress(f"Checking {check.name}")
        try:
            verdicts[check.name] = _verdict(kernel.context(), check)
        except (Exception, SystemExit) as error:  # noqa: BLE001 - it costs only its own row
            verdicts[check.name] = _unanswered(describe(error))
    return {name: verdict for name, verdict in verdicts.items() if verdict}


def _plugin_checks(kernel: Kernel) -> dict[str, Health]:
    reports = plugins.examine(kernel)
    troubled = {
        f"plugin {report.name}": Health(
            "error" if report.state == "failed" else "warning",
            report.error,
            recovery="If that names a file or setting of yours, mend it. Otherwise upgrade "
            f"{report.distribution}, or skip it with INWARD_DISABLE_PLUGINS={report.name}.",
        )
        for report in reports
        if report.error
    }
    loaded = sum(report.state == "loaded" for report in reports)
    disabled = ", ".join(report.name for report in reports if report.state == "disabled")
    detail = f"{loaded} of {len(reports)} in order"
    if disabled:
        detail += f"; disabled: {disabled}"
    return {"plugins": Health("ok", detail), **troubled}


def _slow_plugins(kernel: Kernel) -> dict[str, Health]:
    limit = max(_SLOW_IMPORT_SECONDS, _LIGHT_IMPORT_SECONDS * slowdown())
    return {
        f"import of {plugin.name}": Health(
            "warning",
            f"It adds {plugin.load_seconds:.1f} s to every command.",
            recovery=f'{plugin.distribution} should name heavy functions as "module:attribute". '
            f"Until then: `inward plugins disable {plugin.name}`.",
        )
        for plugin in kernel.plugins
        if plugin.state == "loaded" and (plugin.load_seconds or 0) > limit
    }


def _levels(kernel: Kernel) -> dict[str, Health]:
    return {
        f"sensor {reading.sensor.name}": Health("warning", warning)
        for reading in sense(kernel)
        if (warning := reading.warning)
    }


def _verdict(context: Context, check: HealthCheck) -> Health | None:
    try:
        verdict = check.run(context)
    except InwardError as error:
        return Health("error", error.message, recovery=error.recovery)
    if isinstance(verdict, Absent):
        return Health("warning", f"unknown: {verdict.reason}", recovery=_SEE_PLUGIN)
    return None if verdict is None else expect(verdict, Health)


def _unanswered(reason: str) -> Health:
    return Health("error", reason, recovery=_SEE_PLUGIN)


def _explanation(health: Health) -> list[Text]:
    lines = [draw.text(line) for line in health.detail.split("\n")]
    if health.recovery:
        lines.append(draw.text((f"→ {health.recovery}", draw.ACCENT)))
    return lines


def _view(verdicts: dict[str, Health]) -> Panel:
    rows = (
        (
            draw.state(health.state, name),
            draw.lines(_explanation(health)),
        )
        for name, health in verdicts.items()
    )
    count = sum(health.state != "ok" for health in verdicts.values())
    return draw.panel(
        "Doctor", draw.table(rows), subtitle=f"{count} to look at" if count else "all is well"
    )
