"""The command that installs or uninstalls plugins, whichever tool has installed inward."""

import os
import tomllib
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any
from urllib.parse import parse_qsl

from inward._errors import InwardError
from inward._loader import normalize
from inward._support.environment import UV_RECEIPT, installer, own_plugins, place_of


def install(packages: Sequence[str], editable: Sequence[str]) -> list[str]:
    """A package that is named like one of inward's extras is that extra, and never a stranger's."""
    wanted = [place for package in packages for place in _places(package)]
    if UV_RECEIPT.exists():
        return _uv_tool(
            without=(), more=_flagged("--with", wanted) + _flagged("--with-editable", editable)
        )
    return [*installer("install"), *_flagged("--editable", editable), *wanted]


def uninstall(distributions: Collection[str]) -> list[str]:
    if UV_RECEIPT.exists():
        return _uv_tool(without=distributions, more=[])
    return [*installer("uninstall"), *distributions]


def _places(package: str) -> Iterator[str]:
    if not (plugins := own_plugins().get(normalize(package))):
        yield os.path.abspath(package) if os.sep in package and os.path.exists(package) else package
    for plugin in plugins or ():
        if not (place := place_of(plugin)):
            raise InwardError(
                f"{package} is a part of inward, and it is not on record where inward came from.",
                recovery=f"In a clone of inward, run `inward plugins install ./plugins/{plugin}`.",
            )
        yield place


def _flagged(flag: str, values: Sequence[str]) -> list[str]:
    return [word for value in values for word in (flag, value)]


def _uv_tool(*, without: Collection[str], more: list[str]) -> list[str]:
    """uv keeps only what a tool's receipt lists, so the tool is installed anew with that list."""
    receipt = tomllib.loads(UV_RECEIPT.read_text("utf-8"))["tool"]
    tool, *others = receipt["requirements"]
    command = [
        "uv",
        "tool",
        "install",
        *_flagged("--python", [receipt["python"]] if "python" in receipt else []),
    ]
    for other in others:
        if normalize(other["name"]) not in without:
            command += "--with-editable" if "editable" in other else "--with", _requirement(other)
    return [*command, *more, *(["--editable"] if "editable" in tool else []), _requirement(tool)]


def _requirement(entry: Mapping[str, Any]) -> str:
    extras = f"[{','.join(entry['extras'])}]" if entry.get("extras") else ""
    if path := entry.get("editable") or entry.get("directory") or entry.get("path"):
        return f"{path}{extras}"
    if git := entry.get("git"):
        url, _, query = git.partition("#")[0].partition("?")
        options = dict(parse_qsl(query))
        revision = "".join(f"@{options[key]}" for key in ("rev", "tag", "branch") if key in options)
        inside = f"#subdirectory={options['subdirectory']}" if "subdirectory" in options else ""
        return f"{entry['name']}{extras} @ git+{url}{revision}{inside}"
    source = f" @ {entry['url']}" if "url" in entry else entry.get("specifier", "")
    return f"{entry['name']}{extras}{source}"
