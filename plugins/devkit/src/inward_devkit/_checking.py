"""Tries an installed plugin against the contracts."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import inward
from inward_devkit import _providers
from inward_devkit._findings import Finding, require, trying
from inward_devkit._processes import in_new_process
from inward_devkit._profiles import Choices, check_profile
from inward_devkit._trials import check_other

MAX_IMPORT_SECONDS = 0.25
_IMPORT_ATTEMPTS = 3  # the first may have to compile it, and the machine may be busy


def check(
    kernel: inward.Kernel,
    plugin: inward.Plugin,
    choices: Choices,
    progress: inward.Progress,
) -> Iterator[Finding]:
    """Whatever has to write does so in a scratch home."""
    if plugin.state != "loaded":
        yield Finding("loads", plugin.name, "failed", plugin.error or "it is disabled")
        return
    own = [p for kind in kernel.kinds for p in kernel.providers(kind) if p.plugin == plugin]
    yield (loads := trying("loads", plugin.name, partial(_loads, kernel, plugin, own)))
    progress("Timing the import")
    yield trying("imports quickly", plugin.name, partial(_imports_quickly, kernel, plugin))
    with TemporaryDirectory(prefix="inward-check-") as folder:
        progress("Asking the providers")
        yield from _providers.check_sensors(kernel, own, Path(folder, "sensors"))
        for number, provider in enumerate(own):
            scratch = Path(folder, str(number))
            match provider.declaration:
                case inward.Sensor():
                    pass
                case inward.Probe():
                    yield _providers.check_probe(kernel, provider)
                case inward.StatusField():
                    yield _providers.check_field(kernel, provider)
                case inward.HealthCheck():
                    yield _providers.check_health(kernel, provider)
                case inward.Profile() as profile:
                    yield from check_profile(kernel, profile, choices, scratch, progress)
                case declaration if loads.state == "ok":
                    progress(f"Trying {declaration.name}")
                    yield check_other(kernel, provider, scratch)


def _loads(kernel: inward.Kernel, plugin: inward.Plugin, own: list[_providers.AnyProvider]) -> str:
    require(plugin not in kernel.problems, "; ".join(kernel.problems.get(plugin, ())))
    for provider in own:
        provider.declaration.import_functions()
    return f"{len(own)} declared"


def _imports_quickly(kernel: inward.Kernel, plugin: inward.Plugin) -> str:
    others = [other.name for other in kernel.plugins if other.name != plugin.name]
    for _ in range(_IMPORT_ATTEMPTS):
        if (seconds := in_new_process(_import_seconds, plugin.key, others)) <= MAX_IMPORT_SECONDS:
            break
    require(
        seconds <= MAX_IMPORT_SECONDS,
        f"{seconds:.2f} s, and the limit is {MAX_IMPORT_SECONDS} s. Every command pays for it, so "
        'name heavy functions as "module:attribute".',
    )
    return f"{seconds * 1000:.0f} ms"


def _import_seconds(key: str, others: list[str]) -> float:
    alone = inward.Kernel.load(config={"plugins": {"disable": others}})
    return sum(plugin.load_seconds or 0 for plugin in alone.plugins if plugin.key == key)
