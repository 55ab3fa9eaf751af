"""What programs may rely on, as one line for each fact. Run it to add new ones to `surface.txt`."""

import argparse
import ast
import inspect
import pkgutil
import sys
import tempfile
from importlib import import_module
from pathlib import Path

import inward
from inward.cli import Output
from inward.cli._builtins import CORE
from inward.cli._parser import build_parser
from inward.status import FIELDS
from inward_serve import Route

PINNED = Path(__file__).with_name("surface.txt")
PACKAGES = [
    path.parent.name
    for pattern in ("core", "plugins/*")
    for path in Path(__file__).parents[2].glob(f"{pattern}/src/*/__init__.py")
]


def pinned():
    return set(PINNED.read_text().splitlines())


def current():
    with tempfile.TemporaryDirectory() as home:
        kernel = inward.Kernel.load(home=home, extra=[CORE])
        output = Output(sys.stdout)
        return {
            *(fact for module in public_modules() for fact in module_facts(module)),
            *hook_facts(kernel),
            *command_facts(build_parser(kernel, output)),
            *(f"route {r.method} {r.path}" for r in kernel.declared(Route)),
            *(f"status line {place} {name}" for place, name in enumerate(FIELDS, 1)),
            *(f"sensor {sensor.name}" for sensor in kernel.declared(inward.Sensor)),
            *(
                f"profile {profile.name} {key}".strip()
                for profile in kernel.declared(inward.Profile)
                for key in ("", *profile.params)
            ),
        }


def public_modules(names=PACKAGES):
    for module in map(import_module, names):
        if hasattr(module, "__all__"):
            yield module
        children = pkgutil.iter_modules(getattr(module, "__path__", ()))
        yield from public_modules(
            f"{module.__name__}.{child.name}" for child in children if child.name[0] != "_"
        )


def module_facts(module):
    for name in module.__all__:
        yield from value_facts(f"{module.__name__}.{name}", getattr(module, name))


def value_facts(name, value):
    yield name
    if inspect.isfunction(value) or inspect.ismethod(value):
        yield from signature_facts(name, value)
    elif inspect.isclass(value) and is_ours(value):
        if inspect.isfunction(value.__init__) and not getattr(value, "_is_protocol", False):
            yield from signature_facts(name, value.__init__)
        if issubclass(value, inward.InwardError):
            yield f"{name} has the code {value.code}"
        for owner in filter(is_ours, value.__mro__):
            if owner in (inward.Declaration, inward.InwardError) and owner is not value:
                yield f"{name} is a {owner.__name__}"
                continue
            for member in members_of(owner):
                found = getattr(value, member, None)
                yield from value_facts(
                    f"{name}.{member}", None if inspect.isclass(found) else found
                )


def members_of(owner):
    assigned = (
        node.attr
        for node in ast.walk(ast.parse(inspect.getsource(owner)))
        if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store)
        if ast.unparse(node.value) == "self"
    )
    names = {*vars(owner), *inspect.get_annotations(owner), *assigned}
    return (name for name in names if name[0] != "_" or name in ("__enter__", "__call__"))


def is_ours(owner):
    return owner.__module__.startswith("inward")


def signature_facts(name, function):
    """How each argument may be passed, and which of them a call must have."""
    parameters = [p for p in inspect.signature(function).parameters.values() if p.name != "self"]
    required = []
    for place, p in enumerate(parameters):
        if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD):
            yield f"{name}(#{place} {p.name})"
        elif p.kind == p.KEYWORD_ONLY:
            yield f"{name}({p.name}=)"
        else:
            yield f"{name}({'*' if p.kind == p.VAR_POSITIONAL else '**'})"
            continue
        if p.default is p.empty:
            required.append(p.name)
    yield f"{name} needs ({', '.join(required)})"


def hook_facts(kernel):
    yield "hook inward_hookspecs"
    for kind, hook in kernel._hooks.items():
        yield f"hook {hook.name} yields {kind.kind}"
        yield from (f"hook {hook.name}({argument})" for argument in hook.spec.argnames)


def command_facts(parser):
    children = parser.populate()
    required = []
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            continue
        if parser.prog != "inward" and action.dest in ("help", "home", "strict"):
            continue  # every parser gets these from the same code
        spellings = action.option_strings or [(action.metavar or action.dest).upper()]
        values = [f"={choice}" for choice in action.choices or ()]
        yield from (f"$ {parser.prog} {s}{value}" for s in spellings for value in values or [""])
        if action.required and action.nargs != "*":
            required.append(spellings[0])
    yield f"$ {parser.prog} needs ({', '.join(required)})"
    for child in children.values():
        yield from command_facts(child)


if __name__ == "__main__":
    PINNED.write_text("".join(f"{fact}\n" for fact in sorted(pinned() | current())))
