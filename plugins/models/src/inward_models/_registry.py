"""The registry: one file for each adopted name, so that a damaged one hides no other."""

import os
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, suppress
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from attrs import evolve, field, frozen
from blake3 import blake3

import inward
from inward.internalize import ModelError
from inward.storage import (
    DamagedRecordError,
    NewerFormatError,
    Stamp,
    explaining_os_errors,
    locked,
    read_record,
    refuse_link,
    write_file,
    write_record,
)
from inward_models import DEFAULT_MODEL
from inward_models._manifest import MARKER, Export
from inward_models._names import NAMES, lies_in_cache

MAX_NAME_CHARACTERS = 4096
MIN_ID_DIGITS = 8


@frozen
class Drive:
    """The external drive at adoption. One that was no mount is known only by its folder."""

    mount_point: Path
    was_mounted: bool


@frozen(kw_only=True)
class Entry:
    """A signed model on this node.

    `verified` has each file's stamp from when its hash last matched, and `refusals` what was
    wrong when one did not. An `automatic` entry was adopted by being used, and follows its files.
    """

    schema_version: int = 1
    signed: Export
    root: Path
    drive: Drive | None
    adopted_at: datetime
    automatic: bool = False
    hidden: bool = False
    verified: dict[str, Stamp] = field(factory=dict)
    refusals: dict[str, str] = field(factory=dict)

    @property
    def name(self) -> str:
        return self.signed.name

    @property
    def place(self) -> frozenset[Path]:
        """Where its files lie."""
        return frozenset(self.path_of(file.path) for file in self.signed.manifest.files)

    def stored_as(self, path: str) -> str:
        """The name under the root of a file of the manifest."""
        return self.signed.stored_as.get(path, path)

    def path_of(self, path: str) -> Path:
        return self.root / self.stored_as(path)


class Unreadable(NamedTuple):
    """An entry that cannot be read, under its file's name."""

    name: str
    error: inward.InwardError


def all_entries(kernel: inward.Kernel) -> Iterator[Entry | Unreadable]:
    """Every entry, in no order."""
    with explaining_os_errors("list the models"):
        paths = list(_folder(kernel).glob("[!.]*.json"))
    for path in paths:
        try:
            if entry := _read(path):
                yield entry
        except inward.InwardError as error:
            yield Unreadable(path.stem, error)


def good_entries(kernel: inward.Kernel) -> list[Entry]:
    """The entries that can be read, by name."""
    return sorted((e for e in all_entries(kernel) if isinstance(e, Entry)), key=lambda e: e.name)


def entry_named(kernel: inward.Kernel, name: str) -> Entry | None:
    """The entry of exactly that name."""
    return _read(_path(kernel, name))


def keeps_first_default(kernel: inward.Kernel) -> bool:
    """Whether the home has had `DEFAULT_MODEL` since before there was a `quick`."""
    if os.path.exists(_quick_mark(kernel)):
        return False
    if os.path.exists(_path(kernel, DEFAULT_MODEL)):
        return True
    return any(lies_in_cache(DEFAULT_MODEL, entry.root) for entry in good_entries(kernel))


def settle_default(kernel: inward.Kernel) -> None:
    """Call it before an entry is added, so that this one cannot change the home's default."""
    if not (mark := _quick_mark(kernel)).exists() and not keeps_first_default(kernel):
        write_file(mark, b"")


def _quick_mark(kernel: inward.Kernel) -> Path:
    return kernel.home / "models" / "default-is-quick"


def lookup(kernel: inward.Kernel, name: str) -> Entry | None:
    """The entry of that name or short name, or else of that id or an unambiguous start of it."""
    untagged = f"{name}:latest" if name.startswith("ollama:") else name
    if entry := entry_named(kernel, name) or entry_named(kernel, NAMES.get(name, untagged)):
        return entry
    start = name.lower().removeprefix(MARKER)
    if len(start) < MIN_ID_DIGITS or start.strip("0123456789abcdef"):
        return None
    found = [e for e in good_entries(kernel) if e.signed.manifest.id.startswith(start)]
    return found[0] if len({entry.signed.manifest for entry in found}) == 1 else None


def find(kernel: inward.Kernel, name: str) -> Entry:
    """As `lookup`, but the model must be there."""
    if entry := lookup(kernel, name):
        return entry
    raise ModelError(
        f"No model is adopted as {name!r:.200}.",
        recovery="See `inward models list`, or adopt it with `inward models adopt`.",
        code="E_UNKNOWN_MODEL",
    )


def exclusive(kernel: inward.Kernel) -> AbstractContextManager[bool]:
    """The lock under which entries are written."""
    return locked(_folder(kernel).with_name("registry.lock"))


def save(kernel: inward.Kernel, entry: Entry) -> Entry:
    """Write an entry. Call it under `exclusive`."""
    write_record(_path(kernel, entry.name), entry)
    return entry


def delete(kernel: inward.Kernel, entry: Entry) -> None:
    """Drop an entry. Call it under `exclusive`."""
    _path(kernel, entry.name).unlink(missing_ok=True)


def update(kernel: inward.Kernel, entry: Entry, change: Callable[[Entry], Entry]) -> None:
    """Change an entry as it is now, unless it was replaced or forgotten since it was read."""
    with exclusive(kernel):
        current = entry_named(kernel, entry.name)
        if current and (current.signed, current.root) == (entry.signed, entry.root):
            save(kernel, change(current))


@explaining_os_errors("change the model")
def hide(kernel: inward.Kernel, name: str, *, hidden: bool = True) -> None:
    """Stop advertising a model, or with `hidden=False` start again. It stays usable.

    Raises `ModelError` if no model has that name.
    """
    update(kernel, find(kernel, name), lambda entry: evolve(entry, hidden=hidden))


@explaining_os_errors("forget the model")
def forget(kernel: inward.Kernel, name: str) -> None:
    """Drop an entry, even a damaged one. The model's files stay.

    Raises `ModelError` if no model has that name.
    """
    unreadable = {e.name: e.error for e in all_entries(kernel) if isinstance(e, Unreadable)}
    stem = next((stem for stem in (name, _stem(name)) if stem in unreadable), None)
    if stem and isinstance(unreadable[stem], NewerFormatError):
        raise unreadable[stem]
    path = _folder(kernel) / f"{stem}.json" if stem else _path(kernel, find(kernel, name).name)
    with exclusive(kernel):
        path.unlink(missing_ok=True)


def check_name(name: str) -> str:
    """A name is any line of text; it never becomes a path."""
    if not name.isprintable() or name != name.strip() or not 0 < len(name) <= MAX_NAME_CHARACTERS:
        raise inward.UsageError(
            f"{name!r:.80} cannot be a model's name.",
            recovery="Give one line of text with --name, without spaces around it.",
        )
    return name


def _folder(kernel: inward.Kernel) -> Path:
    return refuse_link(kernel.home / "models" / "entries")


def _path(kernel: inward.Kernel, name: str) -> Path:
    return _folder(kernel) / f"{_stem(name)}.json"


def _stem(name: str) -> str:
    return blake3(name.encode(errors="surrogatepass")).hexdigest(12)


def _read(path: Path) -> Entry | None:
    recovery = f"Run `inward models forget {path.stem}`, and adopt the model again."
    with explaining_os_errors("read the registry"), suppress(FileNotFoundError):
        entry = read_record(path, Entry, recovery=recovery)
        if _stem(entry.name) != path.stem:
            raise DamagedRecordError(f"{path} is damaged: it is another entry", recovery=recovery)
        return entry
    return None
