"""`inward backlog add | list | close`."""

from argparse import ArgumentParser, ArgumentTypeError
from datetime import UTC, datetime

import inward
from inward.cli import Invocation, draw, offer_names
from inward_backlog import STORES, Item
from inward_backlog._stores import add, close, own_items, waiting

_UNDATED = datetime.min.replace(tzinfo=UTC)


def configure_add(parser: ArgumentParser) -> None:
    parser.add_argument("store", type=str.lower, choices=STORES)
    parser.add_argument("text", nargs="+", metavar="TEXT")
    parser.add_argument(
        "--at", type=_time, metavar="TIME", help="since when it waits; local unless it has a zone"
    )


def run_add(call: Invocation) -> None:
    store = call.args.store
    item = add(call.kernel, store, " ".join(call.args.text), at=call.args.at)
    call.output.show(_row(store, item), lambda: draw.state("ok", f"Added {item.id} to {store}."))


def configure_list(parser: ArgumentParser) -> None:
    parser.add_argument("store", nargs="?", type=str.lower, choices=STORES, help="default: all")


def run_list(call: Invocation) -> None:
    found: list[tuple[str, Item]] = []
    for store, items in waiting(call.kernel.context()).items():
        if call.args.store not in (None, store):
            continue
        if isinstance(items, inward.Absent):
            call.output.note(f"The store {store} cannot be read: {items.reason}", style="yellow")
        else:
            found += ((store, i) for i in sorted(items, key=lambda i: (i.at or _UNDATED, i.id)))
    now = call.kernel.now()
    rows = ((store, (i.id, draw.ACCENT), _age(i.at, now), i.text) for store, i in found)
    headers = "store", "id", ">waiting", "what"
    call.output.show(
        [_row(*pair) for pair in found],
        lambda: draw.panel("Backlog", draw.table(rows, headers=headers, empty="nothing waits")),
    )


def configure_close(parser: ArgumentParser) -> None:
    offer_names(parser.add_argument("id", metavar="ID"), _item_ids, whole_id="item_[0-9a-f]{8}")


def _item_ids(call: Invocation) -> list[str]:
    stores = (own_items(store, call.kernel.context()) for store in STORES)
    return [item.id for items in stores if isinstance(items, list) for item in items]


def run_close(call: Invocation) -> None:
    store = close(call.kernel, item_id := call.args.id)
    line = f"Closed {item_id} in {store}."
    call.output.show(
        {"id": item_id, "store": store, "closed": True}, lambda: draw.state("ok", line)
    )


def _row(store: str, item: Item) -> dict[str, object]:
    return {"id": item.id, "store": store, "text": item.text, "at": item.at}


def _time(text: str) -> datetime:
    spelled = text.strip().upper().removesuffix(" UTC").replace("/", "-")
    try:
        time = datetime.fromisoformat(spelled)
        return (time.replace(tzinfo=UTC) if text.upper().endswith(" UTC") else time).astimezone(UTC)
    except (ValueError, OverflowError):
        raise ArgumentTypeError(
            f"{text!r} is not a time with the year first, such as 2026-08-01 or 2026-08-01T12:00Z"
        ) from None


def _age(since: datetime | None, now: datetime) -> str:
    if since is None:
        return "unknown"
    minutes = max(0, int((now - since).total_seconds() // 60))
    for size, unit in ((24 * 60, "d"), (60, "h")):
        if minutes >= size:
            return f"{minutes // size} {unit}"
    return f"{minutes} min"
