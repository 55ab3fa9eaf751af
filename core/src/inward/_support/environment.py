"""How to install something into the environment that inward itself runs in."""

import json
import re
import shlex
import sys
from contextlib import suppress
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path

UV_RECEIPT = Path(sys.prefix) / "uv-receipt.toml"
IS_PIPX = (Path(sys.prefix) / "pipx_metadata.json").exists()


def install_command(*arguments: str) -> str:
    """The shell command that adds distributions to inward's environment, under pip, pipx or uv.

    What it installs survives `pipx upgrade` and `uv tool upgrade`.
    """
    if UV_RECEIPT.exists():
        return shlex.join(["inward", "plugins", "install", *arguments])
    return shlex.join([*installer("install"), *arguments])


def extra_command(extra: str) -> str:
    """The command that adds one of inward's extras, from where inward came. No index has them."""
    plugins = own_plugins().get(extra, [extra])
    if places := [place for plugin in plugins if (place := place_of(plugin))]:
        return install_command(*[extra] if UV_RECEIPT.exists() else places)
    return f"{install_command(*(f'./plugins/{p}' for p in plugins))} (in a clone of inward)"


def installer(action: str) -> list[str]:
    """The start of the command that does `install` or `uninstall` here, but for a tool of uv."""
    if IS_PIPX:
        verb = ["inject"] if action == "install" else ["uninject", "--leave-deps"]
        return ["pipx", *verb, Path(sys.prefix).name]
    if find_spec("pip"):
        return [sys.executable, "-m", "pip", action, *(["--yes"] if action == "uninstall" else [])]
    return ["uv", "pip", action, "--python", sys.executable]


def place_of(plugin: str) -> str | None:
    """Where one of inward's own plugins can be installed from, if inward's origin is known.

    The plugin's name may end in an extra of its own, in brackets.
    """
    if "[" in plugin:
        place = place_of(plugin.partition("[")[0])
        return place and f"inward-{plugin} @ {place}"
    with suppress(metadata.PackageNotFoundError):
        origin = json.loads(metadata.distribution("inward").read_text("direct_url.json") or "{}")
        if vcs := origin.get("vcs_info"):
            return f"{vcs['vcs']}+{origin['url']}@{vcs['commit_id']}#subdirectory=plugins/{plugin}"
        if "dir_info" in origin:
            return f"{origin['url']}/plugins/{plugin}"
    return None


def own_plugins() -> dict[str, list[str]]:
    """The plugins that each of inward's extras brings. Each plugin also stands for itself."""
    found: dict[str, list[str]] = {}
    with suppress(metadata.PackageNotFoundError):
        for requirement in metadata.requires("inward") or ():
            name = re.match(r"inward-(([a-z-]+)(\[\w+\])?)", requirement)
            if name and name[2] != "core":
                found[name[2]] = found[f"inward-{name[2]}"] = [name[2]]
                extra = re.search(r"extra == .([a-z-]+)", requirement)
                if extra and extra[1] != name[1]:
                    found.setdefault(extra[1], []).append(name[1])
    return found
