"""`inward plugins install | uninstall | disable | enable`."""

import os
import shlex
import subprocess
import sys
from argparse import ArgumentParser
from collections.abc import Callable
from functools import partial
from importlib import invalidate_caches
from pathlib import Path
from tempfile import TemporaryDirectory

from inward._declarations import Command
from inward._errors import InwardError, UsageError
from inward._kernel import Kernel
from inward._loader import Plugin, discover, normalize
from inward.cli import Invocation, _installing, draw, offer_names
from inward.cli._builtins import CORE
from inward.storage import editing_config


def configure_install(parser: ArgumentParser) -> None:
    what = "one of inward's extras, or what pip takes: a name, a folder, a wheel or a URL"
    parser.add_argument("packages", nargs="*", metavar="PACKAGE", help=what)
    parser.add_argument(
        "-e", "--editable", action="append", default=[], type=os.path.abspath, metavar="DIR"
    )


def run_install(call: Invocation) -> None:
    packages, editable = call.args.packages, call.args.editable
    if not (packages or editable) or any(package.startswith("-") for package in packages):
        raise UsageError("Name a package.", recovery="For example: inward plugins install mcp")
    after = _run_installer(call, partial(_installing.install, packages, editable))
    if added := sorted(after - _names(call.kernel)):
        line = draw.state("ok", f"Installed {', '.join(added)}.")
    else:
        line = draw.state("warning", "No plugin was added: it was there already, or is no plugin.")
    call.output.show({"installed": added}, lambda: line)


def configure_uninstall(parser: ArgumentParser) -> None:
    argument = parser.add_argument("names", nargs="+", metavar="NAME", help="of a plugin")
    offer_names(argument, lambda call: _names(call.kernel))


def run_uninstall(call: Invocation) -> None:
    plugins = [_not_core(find_plugin(call.kernel, name)) for name in call.args.names]
    left = _run_installer(call, partial(_installing.uninstall, {p.distribution for p in plugins}))
    if staying := [plugin.name for plugin in plugins if plugin.name in left]:
        raise InwardError(
            f"{staying[0]} is still installed, since inward or another package needs it.",
            recovery=f"Run `inward plugins disable {staying[0]}`.",
        )
    if stale := [entry for p in plugins for entry in _disabled_as(call.kernel, p.name)]:
        _stop_disabling(call.kernel, stale)
    removed = sorted(_names(call.kernel) - left)
    line = f"Uninstalled {', '.join(removed)}."
    call.output.show({"uninstalled": removed}, lambda: draw.state("ok", line))


def configure_disable(parser: ArgumentParser) -> None:
    what = "a plugin, or one declaration such as sensor:load_avg_1m"
    argument = parser.add_argument("name", metavar="NAME", help=what)
    offer_names(argument, lambda call: [*_names(call.kernel), *_declarations(call.kernel)])


def run_disable(call: Invocation) -> None:
    kernel, given = call.kernel, call.args.name
    already = _disabled_as(kernel, given)
    name = already[0] if already else _to_disable(kernel, given)
    with editing_config(kernel.home, "plugins") as table:
        table["disable"] = list(dict.fromkeys([*table.get("disable", ()), name]))
    call.output.show({"disabled": name}, lambda: draw.state("ok", f"Disabled {name}."))


def configure_enable(parser: ArgumentParser) -> None:
    argument = parser.add_argument("name", metavar="NAME", help="what was disabled")
    offer_names(argument, lambda call: call.kernel.disabled)


def run_enable(call: Invocation) -> None:
    kernel, name = call.kernel, call.args.name
    if not (entries := _disabled_as(kernel, name)):
        _to_disable(kernel, name)  # refuses a name that is nothing
    if set(entries) & set(os.environ.get("INWARD_DISABLE_PLUGINS", "").split(",")):
        raise InwardError(
            f"{name} is disabled by INWARD_DISABLE_PLUGINS.", recovery="Take it out of that."
        )
    if entries:
        _stop_disabling(kernel, entries)
    call.output.show({"enabled": name}, lambda: draw.state("ok", f"{name} is enabled."))


def find_plugin(kernel: Kernel, name: str) -> Plugin:
    """The plugin of that name, or of that distribution. Raises `E_UNKNOWN_PLUGIN` otherwise."""
    wanted = normalize(name)
    found = [p for p in kernel.plugins if wanted == normalize(p.name)]
    found = found or [p for p in kernel.plugins if wanted == p.distribution]
    if len(found) != 1:
        choices = [
            p.distribution if wanted == normalize(p.name) else p.name
            for p in found or kernel.plugins
        ]
        raise InwardError(
            f"{len(found) or 'No'} installed plugins are named {name!r:.80}.",
            recovery=f"Install it into inward's environment, or name one of: {', '.join(choices)}.",
            code="E_UNKNOWN_PLUGIN",
        )
    return found[0]


def _names(kernel: Kernel) -> set[str]:
    return {plugin.name for plugin in kernel.plugins if plugin.key != CORE.plugin.key}


def _not_core(plugin: Plugin) -> Plugin:
    if plugin.key == CORE.plugin.key:
        raise UsageError("That is inward itself.", recovery="Name one of its plugins.")
    return plugin


def _declarations(kernel: Kernel) -> list[str]:
    """Not the commands, or the one that enables them could go too."""
    kinds = (kind for kind in kernel.kinds if kind is not Command)
    return [f"{kind.kind}:{found.name}" for kind in kinds for found in kernel.declared(kind)]


def _to_disable(kernel: Kernel, name: str) -> str:
    """A plugin goes before a declaration of the same name."""
    try:
        plugin = find_plugin(kernel, name)
    except InwardError:
        if (
            len(found := [d for d in _declarations(kernel) if name in (d, d.partition(":")[2])])
            != 1
        ):
            raise
        return found[0]
    return (
        _not_core(plugin).name if normalize(name) == normalize(plugin.name) else plugin.distribution
    )


def _disabled_as(kernel: Kernel, name: str) -> list[str]:
    spellings = {normalize(name)}
    for plugin in kernel.plugins:
        if normalize(name) in (both := {normalize(plugin.name), plugin.distribution}):
            spellings |= both
    return [
        e for e in kernel.disabled if {normalize(e), normalize(e.partition(":")[2])} & spellings
    ]


def _stop_disabling(kernel: Kernel, entries: list[str]) -> None:
    with editing_config(kernel.home, "plugins") as table:
        table["disable"] = [entry for entry in table.get("disable", ()) if entry not in entries]


def _run_installer(call: Invocation, command_in: Callable[[Path], list[str]]) -> set[str]:
    """Gives the names of the plugins that are installed afterwards."""
    with TemporaryDirectory() as scratch:
        command = command_in(Path(scratch))
        call.output.note(f"$ {shlex.join(command)}", style="dim")
        try:
            code = subprocess.call(command, stdout=sys.stderr)
        except FileNotFoundError:
            raise InwardError(
                f"{command[0]}, which manages inward's environment, is not on PATH.",
                recovery="Put it there, or run the command above yourself.",
            ) from None
    if code:
        raise InwardError(
            f"The installer failed, with exit code {code}.",
            recovery="Its own message is above.",
            code="E_INSTALLER",
        )
    invalidate_caches()
    return {candidate.plugin.name for candidate in discover()}
