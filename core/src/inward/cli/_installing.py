"""The command that installs or uninstalls plugins, whichever tool has installed inward."""

import os
import re
import tomllib
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl

from inward._errors import InwardError, UsageError
from inward._loader import normalize
from inward._support.environment import (
    UV_RECEIPT,
    installer,
    own_parts,
    own_plugins,
    place_of,
    with_missing_siblings,
)

_NAMED = re.compile(r"\s*([A-Za-z0-9][\w.-]*)\s*(?:\[([^]]*)\])?\s*([<>=!~;(].*)?")
_LISTS = {
    "constraints": "--constraints",
    "overrides": "--overrides",
    "build-constraint-dependencies": "--build-constraints",
}


def install(packages: Sequence[str], editable: Sequence[str], scratch: Path) -> list[str]:
    """A package that is named like one of inward's extras is that extra, and never a stranger's.

    The command may need files in `scratch`.
    """
    own = [plugin for package in packages for plugin in _own_plugins_in(package)]
    others = [_lasting(package) for package in packages if not _own_plugins_in(package)]
    if UV_RECEIPT.exists():
        more = _flagged("--with", others) + _flagged("--with-editable", editable)
        return _uv_tool(scratch, adding=own, more=more)
    return [*installer("install"), *_flagged("--editable", editable), *_places(own), *others]


def uninstall(distributions: Collection[str], scratch: Path) -> list[str]:
    if UV_RECEIPT.exists():
        return _uv_tool(scratch, without=distributions)
    return [*installer("uninstall"), *distributions]


def _own_plugins_in(package: str) -> list[str]:
    """Nothing for a path, a URL or another's name."""
    if not (named := _NAMED.fullmatch(package)):
        return []
    name, extras, known = normalize(named[1]), re.findall(r"[\w-]+", named[2] or ""), own_plugins()
    if name not in (*known, "inward", "inward-core"):
        return []
    wanted = [normalize(extra) for extra in extras] or [name]
    if named[3] or not known.keys() >= set(wanted):
        raise UsageError(
            f"{package!r:.80} names a part of inward, which is on no index.",
            recovery=f"Give just one of its extras: {', '.join(own_parts()['extras'])}.",
        )
    return [plugin for each in wanted for plugin in known[each]]


def _lasting(package: str) -> str:
    return os.path.abspath(package) if os.sep in package and os.path.exists(package) else package


def _places(plugins: Sequence[str]) -> Iterator[str]:
    for plugin in with_missing_siblings(list(dict.fromkeys(plugins))):
        if not (place := place_of(plugin)):
            raise InwardError(
                f"{plugin} is a part of inward, and is not to be found where inward came from.",
                recovery=f"In a clone of inward, run `inward plugins install ./plugins/{plugin}`.",
            )
        yield place


def _flagged(flag: str, values: Sequence[str]) -> list[str]:
    return [word for value in values for word in (flag, value)]


def _uv_tool(
    scratch: Path,
    *,
    adding: Sequence[str] = (),
    without: Collection[str] = (),
    more: Sequence[str] = (),
) -> list[str]:
    """uv keeps only what a tool's receipt lists, so the tool is installed anew with that list."""
    receipt = tomllib.loads(UV_RECEIPT.read_text("utf-8"))["tool"]
    tool, *others = receipt["requirements"]
    # A plugin's own sources say where its author has inward.
    command = ["uv", "tool", "install", "--no-sources"]
    command += _flagged("--python", [receipt["python"]] if "python" in receipt else [])
    for key, flag in _LISTS.items():
        if entries := receipt.get(key):
            (file := scratch / f"{key}.txt").write_text(
                "\n".join(map(_requirement, entries)), "utf-8"
            )
            command += flag, str(file)
    others = [other for other in others if normalize(other["name"]) not in without]
    if tool["name"] == "inward":  # as its extras, inward's own plugins are upgraded with it
        pinned = [
            o for o in others if o["name"].startswith("inward-") and o["name"] in own_plugins()
        ]
        plugins = [*adding, *(o["name"].removeprefix("inward-") + _extras_of(o) for o in pinned)]
        tool = tool | {"extras": _extras_for(tool.get("extras", ()), plugins, without)}
        others = [other for other in others if other not in pinned]
    else:
        command += _flagged("--with", list(_places(adding)))
    for other in others:
        command += "--with-editable" if "editable" in other else "--with", _requirement(other)
    return [*command, *more, *(["--editable"] if "editable" in tool else []), _requirement(tool)]


def _extras_for(had: Sequence[str], adding: Sequence[str], without: Collection[str]) -> list[str]:
    """One that brings a plugin which is to go gives way to the extras of its other plugins."""
    extras = own_parts()["extras"]

    def stays(plugin: str) -> bool:
        return f"inward-{plugin.partition('[')[0]}" not in without

    kept = [extra for extra in had if all(map(stays, extras.get(extra, ())))]
    loose = [*adding, *(p for extra in had if extra not in kept for p in extras[extra] if stays(p))]
    return sorted(
        {*kept, *(extra for extra, own in extras.items() if own[0] in loose and not own[1:])}
    )


def _extras_of(entry: Mapping[str, Any]) -> str:
    return f"[{','.join(entry['extras'])}]" if entry.get("extras") else ""


def _requirement(entry: Mapping[str, Any]) -> str:
    extras = _extras_of(entry)
    if path := entry.get("editable") or entry.get("directory") or entry.get("path"):
        return f"{path}{extras}"
    if git := entry.get("git"):
        url, _, query = git.partition("#")[0].partition("?")
        options = dict(parse_qsl(query))
        revision = "".join(f"@{options[key]}" for key in ("rev", "tag", "branch") if key in options)
        inside = f"#subdirectory={options['subdirectory']}" if "subdirectory" in options else ""
        return f"{entry['name']}{extras} @ git+{url}{revision}{inside}"
    source = f" @ {entry['url']}" if "url" in entry else entry.get("specifier", "")
    return f"{entry['name']}{extras}{source}" + (
        f" ; {entry['marker']}" if "marker" in entry else ""
    )
