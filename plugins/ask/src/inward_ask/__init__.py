"""Ask a local model about a document that it reads only once."""

from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING

from attrs import field, frozen

import inward

if TYPE_CHECKING:
    from inward_ask._api import (
        Answer,
        Ending,
        Generate,
        Host,
        Subject,
        add_recipe_options,
        ask,
        find_subject,
        gather,
        lease_subject,
    )

__all__ = [
    "Answer",
    "Answerer",
    "Ending",
    "Generate",
    "Host",
    "Subject",
    "add_recipe_options",
    "ask",
    "find_subject",
    "gather",
    "lease_subject",
]
__getattr__ = inward.lazy_exports(f"{__name__}._api", __all__)


@frozen
class Answerer(inward.Declaration):
    """A running server that can answer in place of this process.

    `connect` gives `None` if there is none. What it gives raises `ConnectionError` before its
    first piece of text if it cannot serve after all, and then the question is answered here.
    """

    kind = "answerer"

    connect: "Callable[[inward.Context], Generate | None]" = field(converter=inward.deferred)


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
    yield inward.Command(
        "eval",
        f"{__name__}.evaluation._command:run",
        configure=f"{__name__}.evaluation._command:configure",
        description="measure what each profile's adapter still knows",
        order=9,
    )
    yield inward.Command("collections", description="whole books and folders, by name", order=8)
    commands = {
        "add": "give files and folders a name, and index them",
        "list": "the collections in this home",
        "show": "a collection's files, and those that were skipped",
        "build": "make every part ahead of time",
        "remove": "drop a collection, and leave its files",
    }
    for order, (name, description) in enumerate(commands.items()):
        yield inward.Command(
            f"collections {name}",
            f"{__name__}.collections._commands:run_{name}",
            configure=f"{__name__}.collections._commands:configure_{name}",
            description=description,
            order=order,
        )
