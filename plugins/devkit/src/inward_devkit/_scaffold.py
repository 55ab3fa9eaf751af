"""Writes a new distribution from the templates."""

import keyword
import os
import re
from importlib.resources import files
from importlib.util import find_spec
from pathlib import Path
from string import Template
from typing import Self

from attrs import asdict, frozen

import inward
from inward.storage import explaining_os_errors

KINDS: dict[str, tuple[str, ...]] = {
    **dict.fromkeys(("sensor", "probe", "profile", "field", "command", "observer", "reader"), ()),
    **dict.fromkeys(("health-check", "tier-resolver", "model-resolver", "run-option"), ()),
    **dict.fromkeys(("supplier", "sweeper"), ()),
    **dict.fromkeys(("retriever", "reranker", "responder", "check"), ("ask",)),
    **dict.fromkeys(("answerer", "loader"), ("ask",)),
    "http-route": ("ask", "serve"),
    "backlog-source": ("backlog",),
    "assistant-engine": ("ask", "assistant"),
}
"""Each kind of declaration, and the plugins that it needs beside core."""

_NAME = re.compile(r"[a-z][a-z0-9]*(-[a-z0-9]+)*")
_MAX_NAME_CHARACTERS = 40


@frozen
class Names:
    """The spellings of one name: `inward-my-pack`, `inward_my_pack`, `my-pack` and `my_pack`."""

    distribution: str
    module: str
    plugin: str
    word: str

    @classmethod
    def of(cls, given: str) -> Self:
        name = re.sub(r"[-_.]+", "-", given.strip()).lower()
        module, plugin = name.replace("-", "_"), name.removeprefix("inward-")
        if (
            not _NAME.fullmatch(name)
            or len(name) > _MAX_NAME_CHARACTERS
            or keyword.iskeyword(module)
        ):
            raise inward.UsageError(
                f"{given!r:.80} cannot name a distribution and its module.",
                recovery=f"Use up to {_MAX_NAME_CHARACTERS} ASCII letters, digits and hyphens, "
                "starting with a letter, such as my-pack.",
            )
        return cls(name, module, plugin, plugin.replace("-", "_"))


@explaining_os_errors("write the distribution")
def scaffold(kernel: inward.Kernel, folder: Path, names: Names, kind: str) -> list[str]:
    """Write into a folder that is new or empty. Gives the files."""
    _refuse_if_taken(kernel, folder, names)
    package = f"src/{names.module}"
    templates = {
        "pyproject.toml": "pyproject.toml",
        "README.md": "README.md",
        f"{package}/__init__.py": f"{kind}.py",
        **({f"{package}/profile.py": "profile-build.py"} if kind == "profile" else {}),
        f"{package}/py.typed": None,
        f"tests/test_{names.module}.py": f"test_{kind}.py",
    }
    needed = "core", *KINDS[kind]
    values = asdict(names) | {
        "kind": kind,
        "dependencies": ", ".join(f'"inward-{name}>=0.1.2,<0.2"' for name in needed),
    }
    for name, template in templates.items():
        text = (
            (files(__package__) / "templates" / f"{template}.in").read_text("utf-8")
            if template
            else ""
        )
        (path := folder / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(Template(text).substitute(values), encoding="utf-8")
    return list(templates)


def _refuse_if_taken(kernel: inward.Kernel, folder: Path, names: Names) -> None:
    spec = find_spec(names.module)
    taken = {p.name for p in kernel.plugins} | {p.name for p in kernel.declared(inward.Profile)}
    rivals = {
        f"{folder} exists already": os.path.lexists(folder) and any(folder.iterdir()),
        f"Python can import a module {names.module} already": spec and spec.origin,
        f"A plugin or profile {names.plugin} is installed already": names.plugin in taken,
    }
    for message, is_taken in rivals.items():
        if is_taken:
            raise inward.InwardError(
                f"{message}.", recovery="Choose another name.", code="E_EXISTS"
            )
