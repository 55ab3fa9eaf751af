"""Writes `api.md` from the docstrings of the public names."""

import inspect
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import attrs

import inward
from promises.surface import PACKAGES, is_ours, public_modules

PAGE = Path(__file__).with_name("api.md")
_OPENING = """# Python API

Every public name, with its signature and docstring. `nox -s api` writes this page, so edit the
docstrings and not the page. Most programs begin with a kernel, and pass it to a function:

```python
import inward
from inward.conditions import as_record, sense

print(as_record(sense(inward.Kernel.load())))
```
<!-- prints: cpus_usable -->

What a user should read is raised as `inward.InwardError`, or a subclass of it. Any function that
touches the home raises that for a full disk (`E_DISK_FULL`), missing rights (`E_STORAGE`), or a
record that is damaged (`E_DAMAGED_RECORD`) or of a later release (`E_NEWER_FORMAT`).
"""


def page() -> str:
    modules = [module for module in public_modules(sorted(PACKAGES)) if module.__all__]
    links = (f"[{m.__name__}](#{m.__name__.replace('.', '')})" for m in modules)
    parts, seen = [_OPENING, " ·\n".join(links) + "\n"], {}
    for module in modules:
        parts.append(f"## {module.__name__}\n\n{inspect.getdoc(module)}\n")
        for name in module.__all__:
            value, path = getattr(module, name), f"{module.__name__}.{name}"
            if callable(value) and seen.setdefault(id(value), path) != path:
                parts.append(f"`{name}` is `{seen[id(value)]}`.\n")
            else:
                parts += entry(name, value)
    return "\n".join(parts)


def entry(name: str, value: Any) -> Iterator[str]:
    yield f"### {name}\n"
    if inspect.isclass(value) and is_ours(value):
        yield from class_entry(name, value)
    elif inspect.isfunction(function := inspect.unwrap(value) if callable(value) else value):
        yield f"`{name}{signature(function)}`\n\n{inspect.getdoc(function)}\n"
    elif isinstance(value, str | tuple | dict):
        yield f"`{value!r}`\n"


def class_entry(name: str, kind: type) -> Iterator[str]:
    if issubclass(kind, inward.InwardError):
        yield f"Code `{kind.code}`.\n"
    elif inspect.isfunction(kind.__init__) and not getattr(kind, "_is_protocol", False):
        yield f"`{name}{signature(kind.__init__, kind).removesuffix(' -> None')}`\n"
    yield f"{inspect.getdoc(kind)}\n"
    members = []
    for member, found in vars(kind).items():
        function = getattr(found, "fget", None) or getattr(found, "func", None)
        is_method = function is None
        function = function or getattr(found, "__func__", found)
        if inspect.isfunction(function) and (member[0] != "_" or member == "__call__"):
            about = " ".join((inspect.getdoc(function) or "").split())
            call = signature(function) if is_method else ""
            members.append(f"- `{member}{call}`{': ' if about else ''}{about}")
    if members:
        yield "\n".join(members) + "\n"


def signature(function: Any, owner: Any = None) -> str:
    """Without `self`, modules' names, or anything that differs from run to run."""
    found = inspect.signature(function)
    # A converter's own annotation would hide what a declared function takes and gives.
    fields = attrs.fields(owner) if owner and attrs.has(owner) else ()
    types = {field.name: field.type for field in fields if "Callable" in str(field.type)}
    parameters = [
        parameter.replace(
            default=shown(parameter.default),
            annotation=types.get(parameter.name, parameter.annotation),
        )
        for parameter in found.parameters.values()
        if parameter.name not in ("self", "cls")
    ]
    text = str(found.replace(parameters=parameters))
    text = re.sub(r"(: |-> )(['\"])(.+?)\2(?= =|,|\)|$)", r"\1\3", text)
    return re.sub(r"\b(?:[a-z_]+\.)+(?=[A-Za-z]\w*(?:[\]\[,) ]|$))", "", text)


class Elided:
    def __repr__(self) -> str:
        return "…"


def shown(default: object) -> object:
    is_plain = (
        isinstance(default, str | int | float | tuple | None) and default is not attrs.NOTHING
    )
    return default if is_plain or default is inspect.Parameter.empty else Elided()


if __name__ == "__main__":
    PAGE.write_text(page())
