"""The contracts of sensors, probes, status fields and health checks."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

import inward
from inward.conditions import sense
from inward.runs import Run
from inward.status import FIELDS, Situation
from inward_devkit._findings import Finding, require, trying
from inward_devkit._scratch import scratch_kernel

AnyProvider: TypeAlias = inward.Provider[Any]

_PATH = re.compile(r"""(?<![\w/.~-])(~|\.\.?)?/[^\s/]|\b[A-Za-z]:[\\/](?!/)|\\\\\w|file:/""")


def check_sensors(
    kernel: inward.Kernel, own: Sequence[AnyProvider], home: Path
) -> Iterator[Finding]:
    """The kernel holds sensors to the contract itself. A run also calls each `finish`."""
    if not (sensors := [p for p in own if isinstance(p.declaration, inward.Sensor)]):
        return
    values = {reading.sensor.name: reading.value for reading in sense(kernel)}
    with Run(scratch := scratch_kernel(kernel, home), "check", sampling=True):
        pass
    for sensor, plugin in sensors:
        problems = {
            problem.partition(": ")[2]
            for tried in (kernel, scratch)
            for culprit, found in tried.problems.items()
            for problem in found
            if culprit.key == plugin.key and problem.startswith(f"sensor {sensor.name}: ")
        }
        seen = _shown(values[sensor.name]) if sensor.name in values else "read in a run"
        state: Any = "failed" if problems else "ok"
        yield Finding(
            "gives JSON or nothing", sensor.name, state, "; ".join(sorted(problems)) or seen
        )


def check_probe(kernel: inward.Kernel, provider: AnyProvider) -> Finding:
    """What it advertises leaves the node, so it may name no folder."""

    def ask(probe: inward.Probe) -> str:
        given = probe.run(kernel.context())
        require(
            not isinstance(given, inward.Capability), "it must yield a Capability, not return it"
        )
        found = [] if isinstance(given, inward.Absent) else list(given or ())
        for capability in found:
            require(
                isinstance(capability, inward.Capability), f"{capability!r:.60} is no Capability"
            )
            for key, value in capability.attrs.items():
                for text in (key, *(value if isinstance(value, list) else [value])):
                    require(not _PATH.search(str(text)), f"{capability.id} names a path: {text}")
        return (
            ", ".join(dict.fromkeys(capability.id for capability in found)) or "finds nothing here"
        )

    return consulting("leaks no path", kernel, provider, ask)


def check_field(kernel: inward.Kernel, provider: AnyProvider) -> Finding:
    """The status would spell a line break out, but a model should not have to read that."""

    def ask(field: inward.StatusField) -> str:
        require(field.name not in FIELDS, "a fixed line cannot be replaced")
        value = field.render(Situation(now=kernel.now()))
        require(
            isinstance(value, str | int | float | inward.Absent | None), f"{value!r:.60} is no text"
        )
        require(
            not isinstance(value, str) or value.splitlines() in ([], [value]),
            f"{value!r:.60} has a line break",
        )
        return _shown(value)

    return consulting("is one line", kernel, provider, ask)


def check_health(kernel: inward.Kernel, provider: AnyProvider) -> Finding:
    """Any verdict will do. One that is thorough has no deadline."""

    def ask(check: inward.HealthCheck) -> str:
        try:
            verdict = check.run(kernel.context())
        except inward.InwardError as error:
            return error.message
        require(
            isinstance(verdict, inward.Health | inward.Absent | None),
            f"{verdict!r:.60} is no Health",
        )
        return verdict.state if isinstance(verdict, inward.Health) else _shown(verdict)

    rule, check = "gives a verdict", provider.declaration
    if check.thorough:
        return trying(rule, check.name, partial(ask, check))
    return consulting(rule, kernel, provider, ask)


def consulting(
    rule: str, kernel: inward.Kernel, provider: AnyProvider, ask: Callable[[Any], str]
) -> Finding:
    """Under the kernel's deadline, and with its eye on what is printed."""
    name, before = provider.declaration.name, set(kernel.problems.get(provider.plugin, ()))
    [(_, finding)] = kernel.consult(
        [provider], lambda declared: trying(rule, name, partial(ask, declared))
    )
    noted = [p for p in kernel.problems.get(provider.plugin, ()) if p not in before]
    if isinstance(finding, inward.Absent):
        return Finding(rule, name, "failed", finding.reason)
    return Finding(rule, name, "failed", noted[0]) if noted else finding


def _shown(value: object) -> str:
    if value is None:
        return "gives nothing here"
    return f"absent: {value.reason}" if isinstance(value, inward.Absent) else f"{value!s:.60}"
