"""Keeps a plugin's top module light, since every command imports it."""

from collections.abc import Callable, Collection
from importlib import import_module


def lazy_exports(module: str, names: Collection[str]) -> Callable[[str], object]:
    """A module's `__getattr__` that takes these names from another module, at first use."""

    def find(name: str) -> object:
        if name not in names:
            raise AttributeError(name)
        return getattr(import_module(module), name)

    return find
