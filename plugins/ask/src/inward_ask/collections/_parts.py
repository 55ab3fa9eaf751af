"""A part as the source of an ordinary artifact."""

import os
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from attrs import evolve

import inward
from inward.documents import Document, DocumentError
from inward.storage import explaining_os_errors, locked, write_file
from inward_ask.collections._definition import Collection, part_path
from inward_ask.collections._index import Index, Part
from inward_ask.collections._indexing import supersede, with_index
from inward_ask.collections._placing import parts_of
from inward_ask.collections._splitting import Earlier, hash_of, split
from inward_ask.collections._tables import Tables

_SMALLEST_TO_HALVE = 300  # characters


@explaining_os_errors("write the part")
def document_of(kernel: inward.Kernel, part: Part) -> Document:
    """The part as a file in the home."""
    path, content = part_path(kernel, hash_of(part.text)), part.text.encode()
    _keep_title(path, part)
    if document := _if_intact(kernel, path, content):
        return document
    with locked(path.with_suffix(".lock")):  # replacing it would fail another's build
        if not _if_intact(kernel, path, content):
            write_file(path, content)
        return Document(kernel, path)


def _keep_title(path: Path, part: Part) -> None:
    """It is what `internalize list` shows in place of the hash."""
    place = str(evolve(part.source, path=os.path.basename(part.source.path)))
    title, content = Path(f"{path}.title"), place.encode(errors="replace")
    with suppress(FileNotFoundError):
        if title.read_bytes() == content:
            return
    write_file(title, content)


def _if_intact(kernel: inward.Kernel, path: Path, content: bytes) -> Document | None:
    with suppress(FileNotFoundError, DocumentError):
        document = Document(kernel, path)  # its own hash, so that it notices any later change
        if document.hash == sha256(content).hexdigest():
            return document
    return None


def can_be_halved(part: Part) -> bool:
    return len(part.text) - part.lead >= _SMALLEST_TO_HALVE


def halve(kernel: inward.Kernel, collection: Collection, part: Part) -> None:
    """Split a part that is too long for a model's window. Later edits keep the new boundaries."""
    path, own = part.source.path, part.text[part.lead :]
    spans = split(part.text, len(own.encode()) // 3, tables=Tables(part.text, path))
    pieces = [part.text[max(start, part.lead) : end] for start, end in spans if end > part.lead]

    def split_again(index: Index) -> None:
        earlier = [e for e in index.earlier(path) if e.hash != hash_of(own)]
        earlier += map(Earlier.of, pieces)
        document = Document(kernel, path, encoding=collection.encoding)
        parts = parts_of(document, collection.name_of(path), collection.part_bytes, earlier)
        with index.writing():
            supersede(kernel, index.set_parts(path, parts))

    with_index(kernel, collection, split_again)


def under_own_name(progress: inward.Progress, part: Part) -> inward.Progress:
    """A profile knows only the part's file, whose name is a hash."""
    name = f"{hash_of(part.text)}.txt"

    def report(label: str, done: int = 0, total: int | None = None, *, unit: str = "") -> None:
        progress(label.replace(name, str(part.source)), done, total, unit=unit)

    return report
