"""The items: one file each in the home, and the files of any folder that the config names."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from attrs import frozen

import inward
from inward.storage import (
    explaining_os_errors,
    read_record,
    refuse_link,
    write_record,
)
from inward_backlog import STORES, BacklogSource, Item

MAX_TEXT_CHARACTERS = 100_000
_ID = re.compile("item_[0-9a-f]{8}")
_SHARE_OF_THE_DEADLINE = 0.6


@frozen
class Settings:
    """The `[backlog]` table: for each store, a folder whose files are items too."""

    outbox: Path | None = None
    questions: Path | None = None
    frontdoor: Path | None = None
    proposals: Path | None = None
    candidates: Path | None = None


@frozen(kw_only=True)
class _Record:
    schema_version: int = 1
    text: str
    at: datetime


@explaining_os_errors("add the item")
def add(kernel: inward.Kernel, store: str, text: str, *, at: datetime | None = None) -> Item:
    """Note something that has waited since `at`, or since now.

    Raises `UsageError` for an unknown store, or a text that is empty or too long.
    """
    if store not in STORES:
        raise inward.UsageError(
            f"There is no store {store!r}.", recovery=f"Use {', '.join(STORES)}."
        )
    if not text.strip() or len(text) > MAX_TEXT_CHARACTERS:
        raise inward.UsageError(
            "The text is empty or too long.",
            recovery=f"Use 1 to {MAX_TEXT_CHARACTERS:,} characters.",
        )
    record = _Record(text=text, at=(at or kernel.now()).astimezone(UTC).replace(microsecond=0))
    item = Item(f"item_{os.urandom(4).hex()}", text, record.at)
    write_record(_folder(kernel.home, store) / f"{item.id}.json", record)
    return item


@explaining_os_errors("close the item")
def close(kernel: inward.Kernel, item_id: str) -> str:
    """Remove an item that was added, and give its store.

    Raises an `InwardError` with the code `E_UNKNOWN_ITEM` if there is none.
    """
    for store in STORES if _ID.fullmatch(item_id) else ():
        with suppress(FileNotFoundError, NotADirectoryError):
            (_folder(kernel.home, store) / f"{item_id}.json").unlink()
            return store
    raise inward.InwardError(
        f"No item {item_id!r:.80} was added here.",
        recovery="See `inward backlog list`. A folder's item is closed by moving its file away.",
        code="E_UNKNOWN_ITEM",
    )


def waiting(context: inward.Context) -> dict[str, list[Item] | inward.Absent]:
    """Each store's items from every source, or why one of its sources could not be read."""

    def read(source: BacklogSource) -> list[Item] | inward.Absent:
        items = source.items(context)
        return items if isinstance(items, inward.Absent) else list(map(_checked, items))

    kernel = context.kernel
    stores: dict[str, list[Item] | inward.Absent] = {store: [] for store in STORES}
    answers = kernel.consult(kernel.providers(BacklogSource), read, share=_SHARE_OF_THE_DEADLINE)
    for source, items in answers:
        if isinstance(known := stores[source.store], list):
            stores[source.store] = items if isinstance(items, inward.Absent) else known + items
    return stores


def own_items(store: str, context: inward.Context) -> list[Item] | inward.Absent:
    """What was added to a store, and what lies in its folder."""
    folder = getattr(context.kernel.settings("backlog", Settings), store)
    try:
        items = [_read(Path(entry)) for entry in _files(_folder(context.home, store))]
        for entry in _files(context.home / folder.expanduser()) if folder else ():
            with suppress(FileNotFoundError):  # it was dealt with just now
                since = datetime.fromtimestamp(entry.stat().st_mtime, UTC)
                items.append(Item(entry.path, entry.name, since))
    except (OSError, inward.InwardError) as error:
        return inward.Absent(str(error))
    return list(filter(None, items))


def _checked(item: Item) -> Item:
    return Item(str(item.id), str(item.text), item.at and item.at.astimezone(UTC))


def _folder(home: Path, store: str) -> Path:
    return refuse_link(home / "backlog" / store)


def _files(folder: Path) -> Iterator[os.DirEntry[str]]:
    """A folder that does not exist yet is empty."""
    with suppress(FileNotFoundError), os.scandir(folder) as entries:
        yield from (e for e in entries if not e.name.startswith(".") and e.is_file())


def _read(path: Path) -> Item | None:
    """A damaged item still waits; only its age is unknown."""
    try:
        record = read_record(path, _Record, recovery="")
    except FileNotFoundError:
        return None
    except inward.InwardError as error:
        return Item(path.stem, error.message, None)
    return Item(path.stem, record.text, record.at)
