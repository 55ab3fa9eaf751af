"""What waits on the owner: five stores, their change over a run, and anticipated guilt."""

from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from functools import partial
from typing import TYPE_CHECKING

from attrs import field, frozen
from attrs.validators import in_

import inward

if TYPE_CHECKING:
    from inward_backlog._stores import add, close

__all__ = ["STORES", "BacklogSource", "Item", "add", "close"]
__getattr__ = inward.lazy_exports(__all__, f"{__name__}._stores")

STORES = ("outbox", "questions", "frontdoor", "proposals", "candidates")


@frozen
class Item:
    """Something that has waited since `at`, if that is known."""

    id: str
    text: str
    at: datetime | None


@frozen
class BacklogSource(inward.Declaration):
    """Items of one store. If they cannot be read, raise or give `Absent`: the store is unknown."""

    kind = "backlog-source"

    items: Callable[[inward.Context], Iterable[Item] | inward.Absent] = field(
        converter=inward.deferred
    )
    store: str = field(validator=in_(STORES), kw_only=True)

    def try_out(self, context: inward.Context) -> str:
        """Read it once, for `inward plugins check`."""
        if isinstance(found := self.items(context), inward.Absent):
            return f"absent: {found.reason}"
        items = list(found)
        if not all(isinstance(item, Item) for item in items):
            raise TypeError("it must give an Item for each thing that waits")
        return f"{len(items)} waiting"


@inward.hookimpl
def inward_hookspecs() -> Iterator[object]:
    yield _Hooks


class _Hooks:
    @staticmethod
    @inward.hookspec(BacklogSource)
    def inward_backlog_sources(context: inward.Context) -> Iterable[BacklogSource]:
        """Yield sources of items that wait on the owner."""
        raise NotImplementedError


@inward.hookimpl
def inward_backlog_sources() -> Iterator[BacklogSource]:
    from inward_backlog._stores import own_items

    for store in STORES:
        yield BacklogSource(store, partial(own_items, store), store=store, order=10)


@inward.hookimpl
def inward_sensors() -> Iterator[inward.Sensor]:
    sensors = f"{__name__}._sensors"
    yield inward.Sensor("backlog", f"{sensors}:backlog", order=30)
    yield inward.Sensor("backlog_delta", finish=f"{sensors}:delta", order=40)
    yield inward.Sensor("anticipated_guilt", finish=f"{sensors}:guilt", order=70)


@inward.hookimpl
def inward_commands() -> Iterator[inward.Command]:
    yield inward.Command(
        "backlog", description="what waits on the owner", order=21, section="running agents"
    )
    commands = {"add": "note something that waits", "list": "all that waits", "close": "it is done"}
    yield from inward.subcommands("backlog", f"{__name__}._commands", commands)
