"""`inward plugins new` and `inward plugins check`."""

from __future__ import annotations

import shlex
import sys
from argparse import ArgumentParser
from pathlib import Path
from typing import TYPE_CHECKING

from inward.cli import Invocation, add_param_option, draw, find_plugin, install_command, offer_names
from inward.documents import Document
from inward_devkit._checking import check
from inward_devkit._findings import Finding
from inward_devkit._profiles import Choices
from inward_devkit._scaffold import KINDS, Names, scaffold

if TYPE_CHECKING:
    from rich.panel import Panel


def configure_new(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("name", metavar="NAME", help="of the distribution, such as my-pack")
    add("--kind", choices=KINDS, default="sensor", help="default: %(default)s")
    add("--into", type=Path, default=Path(), metavar="DIR", help="default: the current folder")


def run_new(call: Invocation) -> None:
    names = Names.of(call.args.name)
    folder = call.args.into.expanduser().absolute() / names.distribution
    files = scaffold(call.kernel, folder, names, call.args.kind)
    steps = [
        install_command("--editable", str(folder), "pytest"),
        shlex.join([sys.executable, "-m", "pytest", str(folder)]),
        f"inward plugins check {names.plugin}",
    ]
    result = {"name": names.plugin, "path": str(folder), "files": files, "next": steps}
    if call.output.format == "json":
        call.output.show(result)
        return
    call.output.console().print(
        draw.state("ok", f"Wrote {folder}"),
        *(draw.text((f"  {file}", "dim")) for file in files),
        sep="\n",
    )
    call.output.write("\nInstall, test and check it:\n" + "".join(f"  {step}\n" for step in steps))


def configure_check(parser: ArgumentParser) -> None:
    argument = parser.add_argument("name", metavar="NAME", help="a plugin or its distribution")
    offer_names(argument, lambda call: [plugin.name for plugin in call.kernel.plugins])
    parser.add_argument("--model", help="for a profile that needs one (default: the profile's own)")
    parser.add_argument(
        "--source", type=Path, metavar="FILE", help="for a profile that is made for one format"
    )
    add_param_option(parser)


def run_check(call: Invocation) -> int:
    plugin = find_plugin(call.kernel, call.args.name)
    source = call.args.source and Document(call.kernel, call.args.source).path
    choices = Choices(call.args.model, dict(call.args.param), source)
    with call.output.progress() as progress:
        findings = list(check(call.kernel, plugin, choices, progress))
    passed = all(finding.state != "failed" for finding in findings)
    result = {"name": plugin.name, "passed": passed, "findings": findings}
    call.output.show(result, lambda: _view(plugin.name, findings, passed=passed))
    return int(not passed)


def _view(name: str, findings: list[Finding], *, passed: bool) -> Panel:
    rows = (
        (
            draw.state(f.state, f.rule),
            (f.subject, draw.ACCENT),
            (f.detail, "dim" if f.state == "ok" else ""),
        )
        for f in findings
    )
    skipped = sum(finding.state == "skipped" for finding in findings)
    verdict = "passed" if passed else "failed"
    if skipped:
        verdict += f", {skipped} skipped"
    return draw.panel(name, draw.table(rows), subtitle=verdict)
