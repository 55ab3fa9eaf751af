"""How to install something into the environment that inward itself runs in."""

import json
import shlex
import sys
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path


def install_command(*arguments: str) -> str:
    """The shell command that adds distributions here, under pip, pipx or uv."""
    if (Path(sys.prefix) / "pipx_metadata.json").exists():
        installer = ["pipx", "inject", Path(sys.prefix).name]
    elif find_spec("pip"):
        installer = [sys.executable, "-m", "pip", "install"]
    else:
        installer = ["uv", "pip", "install", "--python", sys.executable]
    return shlex.join([*installer, *arguments])


def extra_command(extra: str) -> str:
    """The command that adds one of inward's extras, from where inward came. No index has them."""
    try:
        origin = json.loads(metadata.distribution("inward").read_text("direct_url.json") or "{}")
    except metadata.PackageNotFoundError:
        origin = {}
    if vcs := origin.get("vcs_info"):
        revision = f"{vcs['vcs']}+{origin['url']}@{vcs['commit_id']}"
        return install_command(f"{revision}#subdirectory=plugins/{extra}")
    if "dir_info" in origin:
        return install_command(f"{origin['url']}/plugins/{extra}")
    return f"{install_command(f'./plugins/{extra}')} (in a clone of inward)"
