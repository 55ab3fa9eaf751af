"""A part as the source of an ordinary artifact."""

import os
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from difflib import SequenceMatcher
from hashlib import sha256
from pathlib import Path

from attrs import evolve

import inward
from inward.documents import Document, DocumentError
from inward.internalize import ContextLengthError, CreateResult, Runtime
from inward.storage import explaining_os_errors, locked, write_file
from inward_ask._choosing import Recipe, describe
from inward_ask.collections._catalog import list_collections
from inward_ask.collections._definition import Collection, part_path, parts_folder
from inward_ask.collections._index import Index, Part
from inward_ask.collections._indexing import supersede, with_index
from inward_ask.collections._placing import parts_of
from inward_ask.collections._splitting import Earlier, hash_of, numbers_of, split
from inward_ask.collections._tables import Tables

TOO_LONG = ".too-long"
"""The suffix of a note that a part overfills one recipe's window. It has the pieces' hashes."""

_SMALLEST_TO_CUT = 300  # characters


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


def part_with(kernel: inward.Kernel, collection: Collection, digest: str) -> Part | None:
    """A part by its hash, unless an edit has taken it."""
    return with_index(kernel, collection, lambda index: index.part_with(digest), refresh=False)


def part_in_file(kernel: inward.Kernel, path: Path) -> Part | None:
    """The part whose text that file in the home is, if it is one and a collection still has it."""
    if path.parent != Path(os.path.realpath(parts_folder(kernel))):
        return None
    for collection in list_collections(kernel):
        with suppress(inward.InwardError):
            if part := part_with(kernel, collection, path.stem):
                return part
    return None


def read_to_fit(
    kernel: inward.Kernel,
    recipe: Recipe,
    part: Part,
    runtime: Callable[[], AbstractContextManager[Runtime] | None],
    progress: inward.Progress,
) -> tuple[Part, CreateResult]:
    """A part's artifact or, if it overfills the window, that of the piece with its quote.

    The collection stays as it is. A note beside the part's file spares the next request the try.
    """
    quote = (part.source.quote or "").strip()
    while True:
        note = part_path(kernel, hash_of(part.text)).with_suffix(
            f".{hash_of(ascii(describe(recipe)))}{TOO_LONG}"
        )
        if not note.exists():
            try:
                document, shown = document_of(kernel, part), under_own_name(progress, part)
                return part, recipe.create(kernel, document, shown, runtime=runtime())
            except ContextLengthError:
                if not _pieces_of(part)[1:]:
                    raise
        pieces = _pieces_of(part)
        if not note.exists():
            with explaining_os_errors("write the part"):
                write_file(note, " ".join(hash_of(piece.text) for piece in pieces).encode())
        part = max(pieces, key=lambda piece: _overlap(piece.text, quote))


def _overlap(text: str, quote: str) -> int:
    return SequenceMatcher(None, text, quote, autojunk=False).find_longest_match().size


def _pieces_of(part: Part) -> list[Part]:
    """About three. A piece of a table gets its header."""
    text, place = part.text, part.source
    if len(text) < _SMALLEST_TO_CUT:
        return [part]
    tables, pieces = Tables(text, place.path), []
    for start, end in split(text, len(text.encode()) // 3, tables=tables):
        lines = numbers_of((start, end), text, "\n", place.lines)
        header = tables.header_for(start)
        pieces.append(Part(evolve(place, lines=lines), header + text[start:end], lead=len(header)))
    return [piece for piece in pieces if len(piece.text) < len(text)] or [part]


def cut_for_good(kernel: inward.Kernel, collection: Collection, part: Part) -> None:
    """Make a part's pieces parts of the collection. Later edits keep the new boundaries."""
    path, own = part.source.path, part.text[part.lead :]
    pieces = [piece.text[piece.lead :] for piece in _pieces_of(part)]
    pieces[0] = pieces[0].removeprefix(part.text[: part.lead])

    def split_again(index: Index) -> None:
        earlier = [e for e in index.earlier(path) if e.hash != hash_of(own)]
        earlier += map(Earlier.of, filter(None, pieces))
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
