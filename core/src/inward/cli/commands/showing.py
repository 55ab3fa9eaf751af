"""`inward plugins show`."""

from __future__ import annotations

import json
from argparse import ArgumentParser
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import attrs

from inward._declarations import Declaration, Profile
from inward._errors import InwardError
from inward._kernel import Kernel
from inward._loader import Plugin
from inward._parameters import DeclaredParams
from inward.cli import Invocation, draw, offer_names
from inward.cli.commands import plugins
from inward.cli.commands.managing import find_plugin

if TYPE_CHECKING:
    from rich.console import RenderableType
    from rich.text import Text


def configure_show(parser: ArgumentParser) -> None:
    argument = parser.add_argument("name", metavar="NAME", help="a plugin, or one of its profiles")
    offer_names(argument, lambda call: [plugin.name for plugin in call.kernel.plugins])


def run_show(call: Invocation) -> None:
    kernel = call.kernel
    plugin = _plugin_or_owner(kernel, call.args.name)
    report = plugins.gather(kernel)[kernel.plugins.index(plugin)]
    active = {f"{kind}:{name}" for kind, names in report.provides.items() for name in names}
    declared = [
        _described(declaration) | {"disabled": f"{kind.kind}:{declaration.name}" not in active}
        for kind in kernel.kinds
        for declaration, owner in kernel.providers(kind, with_disabled=True)
        if owner == plugin
    ]
    call.output.show(
        attrs.asdict(report) | {"declarations": declared}, lambda: _view(report, declared)
    )


def _plugin_or_owner(kernel: Kernel, name: str) -> Plugin:
    try:
        return find_plugin(kernel, name)
    except InwardError:
        for profile, plugin in kernel.providers(Profile):
            if profile.name == name:
                return plugin
        raise


def _described(declaration: Declaration) -> dict[str, Any]:
    """Of its own fields, those that are plain values and not at their defaults."""
    facts = {
        field.name: value
        for field in attrs.fields(type(declaration))[len(attrs.fields(Declaration)) :]
        if isinstance(value := getattr(declaration, field.name), str | int | float | tuple)
        if value != field.default
    }
    return {
        "kind": declaration.kind,
        "name": declaration.name,
        "description": declaration.description,
        "facts": json.loads(json.dumps(facts, default=str)),
        "parameters": list(_parameters(declaration)) if isinstance(declaration, Profile) else [],
    }


def _parameters(profile: Profile) -> Iterator[dict[str, Any]]:
    if not isinstance(declared := profile.params, DeclaredParams):
        yield from ({"name": name, "default": value} for name, value in declared.items())
        return
    for name, field in declared.fields.items():
        shape = field.type.__name__ if isinstance(field.type, type) else str(field.type)
        yield {
            "name": name,
            "type": shape.replace("typing.", ""),
            **({"default": declared.defaults[name]} if name in declared.defaults else {}),
            "help": field.metadata.get("help", ""),
            "for_answering": name in declared.for_answering,
        }


def _view(report: plugins.PluginReport, declared: list[dict[str, Any]]) -> RenderableType:
    rows = (((d["kind"], "dim"), (d["name"], draw.ACCENT), draw.lines(_lines(d))) for d in declared)
    return draw.panel(
        report.name,
        draw.table(rows, empty="it declares nothing here"),
        *([draw.state("error", report.error)] if report.error else []),
        subtitle=f"{report.distribution} {report.version or ''}, {report.state}",
    )


def _lines(declared: dict[str, Any]) -> Iterator[Text]:
    if declared["disabled"]:
        yield draw.state("warning", "disabled")
    if declared["description"]:
        yield draw.text(declared["description"])
    if facts := ", ".join(f"{name} {value}" for name, value in declared["facts"].items()):
        yield draw.text((facts, "dim"))
    for found in declared["parameters"]:
        default = json.dumps(found["default"], default=str) if "default" in found else "REQUIRED"
        when = " (needs no rebuild)" if found.get("for_answering") else ""
        about = f" {found['type']}: {found['help']}{when}" if "type" in found else ""
        yield draw.text((f"--param {found['name']}={default}", "bold"), about)
