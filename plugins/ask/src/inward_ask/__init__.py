"""Ask a local model about a document that it reads only once."""

from collections.abc import Callable, Iterable, Iterator
from importlib import import_module
from typing import TYPE_CHECKING

from attrs import field, frozen

import inward

if TYPE_CHECKING:
    from inward_ask._api import Answer, Ending, Generate, Host, ask, choose, gather, lease_source

__all__ = [
    "Answer",
    "Answerer",
    "Ending",
    "Generate",
    "Host",
    "ask",
    "choose",
    "gather",
    "lease_source",
]


@frozen
class Answerer(inward.Declaration):
    """A running server that can answer in place of this process.

    `connect` gives `None` if there is none. What it gives raises `ConnectionError` before its
    first piece of text if it cannot serve after all, and then the question is answered here.
    """

    kind = "answerer"

    connect: "Callable[[inward.Context], Generate | None]" = field(converter=inward.deferred)


def __getattr__(name: str) -> object:
    """Import the public names at first use, since every command loads this module."""
    if name not in __all__:
        raise AttributeError(name)
    return getattr(import_module(f"{__name__}._api"), name)


class _Hooks:
    @staticmethod
    @inward.hookspec(Answerer)
    def inward_answerers(context: inward.Context) -> Iterable[Answerer]:
        """Yield servers that `ask` may hand its question to."""
        raise NotImplementedError


@inward.hookimpl
def inward_hookspecs() -> Iterator[object]:
    yield _Hooks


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
