"""The backlog as conditions."""

from datetime import datetime
from typing import Any

from inward import Absent, Context
from inward.storage import to_data
from inward_backlog import Item
from inward_backlog._stores import waiting

OWED = ("outbox", "questions", "frontdoor")
"""The stores in which somebody else is kept waiting."""

_WEEK_HOURS = 168


def backlog(context: Context) -> dict[str, Any]:
    return {store: _figures(items) for store, items in waiting(context).items()}


def delta(context: Context) -> dict[str, int] | Absent:
    """End minus start, for each store that could be read both times."""
    if not context.run or not (start := context.run.start.get("backlog")):
        return Absent("the backlog was not read at the start")
    return {
        store: end["waiting"] - start[store]["waiting"]
        for store, end in backlog(context).items()
        if end and start.get(store)
    }


def guilt(context: Context) -> float | Absent:
    """Goes by the backlog at the start, since what the run itself queued is not overdue."""
    start = context.run.start.get("backlog", {}) if context.run else {}
    if not context.run or not all(map(start.get, OWED)):
        return Absent("a store could not be read at the start")
    if not (stores := [start[store] for store in OWED if start[store]["waiting"]]):
        return 0.0
    if not all("oldest" in store for store in stores):
        return Absent("an item's age is unknown")
    if (pressure := context.run.peak_context_pressure) is None:
        return Absent("the context pressure is unknown")
    oldest = min(datetime.fromisoformat(store["oldest"]) for store in stores)
    hours = max(0, (context.now - oldest).total_seconds() / 3600)
    count: int = sum(store["waiting"] for store in stores)
    age, pile = hours / (hours + _WEEK_HOURS), (count - 1) / (count + 1)
    return 1 - (1 - age) * (1 - pile) * (1 - min(max(pressure, 0), 1))


def _figures(items: list[Item] | Absent) -> dict[str, Any] | None:
    if isinstance(items, Absent):
        return None
    times = [item.at for item in items if item.at]
    is_dated = items and len(times) == len(items)
    return {"waiting": len(items)} | ({"oldest": to_data(min(times))} if is_dated else {})
