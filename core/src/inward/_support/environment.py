"""How to install something into the environment that inward itself runs in."""

import json
import shlex
import sys
from contextlib import suppress
from functools import cache
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path
from typing import Any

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
    plugins = with_missing_siblings(own_plugins().get(extra, [extra]))
    places = [place for plugin in plugins if (place := place_of(plugin))]
    if len(places) == len(plugins):
        return install_command(*[extra] if UV_RECEIPT.exists() else places)
    return f"{install_command(*(f'./plugins/{p}' for p in plugins))} (in a clone of inward)"


def installer(action: str) -> list[str]:
    """The start of the command that does `install` or `uninstall` here, but for a tool of uv."""
    if IS_PIPX:
        # Not with --force, under which pip would fetch the dependencies anew: ours too.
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
    for origin, up in ((_origin_of("inward"), ""), (_origin_of("inward-core"), "/core")):
        if vcs := origin.get("vcs_info"):
            return f"{vcs['vcs']}+{origin['url']}@{vcs['commit_id']}#subdirectory=plugins/{plugin}"
        if "dir_info" in origin:
            return f"{origin['url'].removesuffix(up)}/plugins/{plugin}"
        if origin.get("url", "").startswith("file:"):  # a wheel, with its siblings beside it
            from urllib.request import url2pathname

            core = Path(url2pathname(origin["url"].removeprefix("file://")))
            version = core.name.split("-")[1]
            if wheel := next(
                core.parent.glob(f"inward_{plugin.replace('-', '_')}-{version}-*.whl"), None
            ):
                return wheel.as_uri()
    return None


def _origin_of(distribution: str) -> dict[str, Any]:
    """What the installer noted, by PEP 610."""
    with suppress(metadata.PackageNotFoundError):
        return dict(
            json.loads(metadata.distribution(distribution).read_text("direct_url.json") or "{}")
        )
    return {}


@cache
def own_parts() -> dict[str, dict[str, list[str]]]:
    """The tables `extras` and `plugins`."""
    import tomllib

    return tomllib.loads(Path(__file__).with_name("parts.toml").read_text("utf-8"))


def own_plugins() -> dict[str, list[str]]:
    """The plugins that each of inward's extras brings. Each plugin also stands for itself."""
    alone = {
        name: [plugin] for plugin in own_parts()["plugins"] for name in (plugin, f"inward-{plugin}")
    }
    return alone | own_parts()["extras"]


def with_missing_siblings(plugins: list[str]) -> list[str]:
    """The installer would ask an index for those."""
    found = list(plugins)
    for plugin in found:  # it grows
        for sibling in own_parts()["plugins"].get(plugin.partition("[")[0], ()):
            if sibling not in found and not any(metadata.distributions(name=f"inward-{sibling}")):
                found.append(sibling)
    return found
