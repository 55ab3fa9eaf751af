"""Ask a local model about a document that it reads only once."""

from collections.abc import Iterator
from importlib import import_module
from typing import TYPE_CHECKING

import inward

if TYPE_CHECKING:
    from inward_ask._asking import Answer, ask

__all__ = ["Answer", "ask"]


def __getattr__(name: str) -> object:
    """Import the public names at first use, since every command loads this module."""
    if name not in __all__:
        raise AttributeError(name)
    return getattr(import_module(f"{__name__}._asking"), name)


@inward.hookimpl
def inward_commands() -> Iterator[inward.Command]:
    yield inward.Command(
        "ask",
        f"{__name__}._command:run",
        configure=f"{__name__}._command:configure",
        description="ask a local model about a document",
        order=5,
        piped="text",
    )
