"""Identifies the models that are on disk by their content."""

from collections.abc import Iterator
from importlib import import_module
from typing import TYPE_CHECKING

import inward

if TYPE_CHECKING:
    from inward_models._api import BEHAVIOUR_PATTERNS, identify

__all__ = ["BEHAVIOUR_PATTERNS", "identify"]


def __getattr__(name: str) -> object:
    """Import the public names at first use, since every command loads this module."""
    if name not in __all__:
        raise AttributeError(name)
    return getattr(import_module(f"{__name__}._api"), name)


@inward.hookimpl
def inward_model_resolvers() -> Iterator[inward.ModelResolver]:
    yield inward.ModelResolver("local", f"{__name__}._api:resolve", order=10)
