"""Keeps a plugin's top module light, since every command imports it."""

from collections.abc import Callable, Collection, Iterator, Mapping
from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING

from inward._declarations import Command

if TYPE_CHECKING:
    from argparse import ArgumentParser


def lazy_exports(names: Collection[str], *modules: str) -> Callable[[str], object]:
    """A module's `__getattr__`, which takes each name from the first of these that has it."""

    def find(name: str) -> object:
        for module in map(import_module, modules if name in names else ()):
            if hasattr(module, name):
                return getattr(module, name)
        raise AttributeError(name)

    return find


def subcommands(
    group: str,
    module: str,
    descriptions: Mapping[str, str],
    *,
    arguments: str | None = None,
    order: int = 0,
    plain: Collection[str] = (),
) -> Iterator[Command]:
    """The command `GROUP NAME` for each name, in that order from `order` on.

    It is `run_NAME` in `module`. Its flags, if it has any, are added by `configure_NAME` there or
    in the module `arguments`. Those that are `plain` print text in a pipe.
    """
    for place, (name, description) in enumerate(descriptions.items(), start=order):
        yield Command(
            f"{group} {name}",
            f"{module}:run_{name}",
            configure=partial(_configure, arguments or module, name),
            description=description,
            order=place,
            piped="text" if name in plain else "json",
        )


def _configure(module: str, name: str, parser: "ArgumentParser") -> None:
    if configure := getattr(import_module(module), f"configure_{name}", None):
        configure(parser)
