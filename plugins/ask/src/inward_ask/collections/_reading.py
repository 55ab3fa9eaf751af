"""Brings a collection's index up to date with its files, and picks the part for a question."""

import os
import re
import time
from bisect import bisect
from collections.abc import Container, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from pathlib import Path

import inward
from inward.internalize import Document, Message
from inward.storage import explaining_os_errors
from inward_ask.collections import _words as words
from inward_ask.collections._definition import Collection, CollectionError, index_path, part_path
from inward_ask.collections._index import Contents, Index, Part, Source, opened
from inward_ask.collections._splitting import HEADING, Earlier, Span, hash_of, split
from inward_ask.collections._walking import Found, walk, within_limits

_COMMIT_SECONDS = 2  # so that an interrupted run loses little
_CLEARLY_BETTER = 1.5
_MAX_QUESTIONS = 16  # of a conversation, through which its part is followed
_MAX_HEADING = 200


def contents(
    kernel: inward.Kernel, collection: Collection, *, progress: inward.Progress = inward.no_progress
) -> Contents:
    """What the collection holds now, and which files were skipped."""
    with fresh_index(kernel, collection, progress) as index:
        return index.contents()


def pick(
    kernel: inward.Kernel,
    collection: Collection,
    messages: Sequence[Message],
    *,
    progress: inward.Progress = inward.no_progress,
) -> Part | None:
    """The part for a conversation's last question, or `None` if no word of it is found.

    A follow-up question stays on its part unless another clearly fits better.
    """
    questions = [message.content for message in messages if message.role == "user"]
    with fresh_index(kernel, collection, progress) as index, index.reading():
        current = None
        for question in questions[-_MAX_QUESTIONS:]:
            current = _follow(index, question, current)
        return None if current is None else index.part(current)


def _follow(index: Index, question: str, current: int | None) -> int | None:
    if not (best := index.best(terms := words.terms(question))):
        return current
    if current is None:
        return best[0]
    rival, score = best
    own = index.best(terms, within=current)
    matched = sum(bool(index.best([term], within=rival)) for term in terms)
    is_about_it = 2 * matched >= len(terms) and matched > words.points_back(question)
    return rival if is_about_it and score > _CLEARLY_BETTER * (own[1] if own else 0) else current


@contextmanager
def fresh_index(
    kernel: inward.Kernel, collection: Collection, progress: inward.Progress
) -> Iterator[Index]:
    """The index, after each file that has changed was read again."""
    # Another reader may make another text of the same file.
    readers = hash_of(" ".join(r.name for r in kernel.declared(inward.DocumentReader)))[:8]
    with (
        explaining_os_errors(f"index {collection.name}"),
        opened(index_path(kernel, collection)) as index,
    ):
        known = index.stamps()
        walks = (_files_of(kernel, collection, root, known) for root in collection.paths)
        found = {file.path: file for file in within_limits(chain.from_iterable(walks))}
        stamps = {
            path: file.skipped or (file.stamp and f"{file.stamp} {readers}")
            for path, file in found.items()
        }
        due = [
            found[path] for path, stamp in stamps.items() if not stamp or stamp != known.get(path)
        ]
        done, total = 0, sum(file.size for file in due)
        due.sort(reverse=True)
        gone = known.keys() - found.keys()
        while due or gone:
            dropped, deadline = [], time.monotonic() + _COMMIT_SECONDS
            with index.writing():
                while due and time.monotonic() < deadline:
                    progress(f"Indexing {collection.name}", done, total, unit="bytes")
                    done += (file := due.pop()).size
                    dropped += _read(kernel, collection, index, file, stamps[file.path])
                while gone and not due:  # last, so that the parts of a renamed file are kept
                    dropped += index.set_parts(path := gone.pop(), ())
                    index.forget_file(path)
            supersede(kernel, dropped)
        yield index


def halve(kernel: inward.Kernel, collection: Collection, part: Part) -> None:
    """Split a part that is too long for a model's window. Later edits keep the new boundaries."""
    pieces = [part.text[start:end] for start, end in split(part.text, len(part.text.encode()) // 3)]
    with opened(index_path(kernel, collection)) as index, index.writing():
        earlier = [e for e in index.earlier(part.source.path) if e.hash != hash_of(part.text)]
        earlier += map(Earlier.of, pieces)
        parts = _parts(Document(kernel, part.source.path), collection.part_bytes, earlier)
        supersede(kernel, index.set_parts(part.source.path, parts))


def supersede(kernel: inward.Kernel, hashes: Iterable[str]) -> None:
    """Without its source, a part's artifact is the first to go when the store is full."""
    for digest in hashes:
        part_path(kernel, digest).unlink(missing_ok=True)


def _files_of(
    kernel: inward.Kernel, collection: Collection, path: Path, known: Container[str]
) -> Iterator[Found]:
    """An ejected drive leaves nothing or an empty folder. That must not empty the index."""
    root = Path(os.path.realpath(path))
    try:
        if (
            str(root) in known
            and collection.paths[1:]
            and not root.exists()
            and os.listdir(root.parent)
        ):
            yield Found(str(root), skipped="It was deleted.")
            return
        files = walk(root, kernel.home)
        if first := next(files, None):
            yield first
            yield from files
            return
        reason = "It holds no files"
    except OSError as error:
        reason = str(error.strerror)
    raise CollectionError(
        f"Cannot read {root}, of the collection {collection.name}: {reason}.",
        recovery="If it is on a drive, attach that; nothing was lost. Hidden files and those that "
        "git ignores do not count.",
        code="E_SOURCE_UNAVAILABLE",
    )


def _read(
    kernel: inward.Kernel, collection: Collection, index: Index, file: Found, stamp: str
) -> list[str]:
    parts: Iterable[Part] = ()
    if not (skipped := file.skipped):
        try:
            parts = _parts(
                Document(kernel, file.path), collection.part_bytes, index.earlier(file.path)
            )
        except inward.InwardError as error:
            skipped = (
                f"{error.message} {error.recovery}"
                if error.code == "E_NO_READER"
                else error.message
            )
            stamp *= not isinstance(error.__cause__, OSError)  # that may pass by itself
    index.note_file(file.path, stamp, skipped)
    return index.set_parts(file.path, parts)


def _parts(document: Document, size: int, earlier: list[Earlier]) -> Iterator[Part]:
    # A reader may leave what SQLite cannot hold.
    text = document.text.replace("\0", " ").encode(errors="replace").decode()
    return _placed(document, text, split(text, size, earlier))


def _placed(document: Document, text: str, spans: list[Span]) -> Iterator[Part]:
    """Lines mean something only in a text file, and pages only where the reader marks them."""
    reader, path = document.reader, document.path
    mark = "\n" if not reader else "\f" if reader.name == "pdf" or "\f" in text else None
    number, passed, heading = 1, 0, None
    fences = [fence.start() for fence in re.finditer("^```", text, re.MULTILINE)]  # around comments
    for start, end in spans:
        first = number + text.count(mark or "\n", passed, start)
        number, passed = first + text.count(mark or "\n", start, end), end
        headings = [
            h for h in HEADING.finditer(text, start, end) if not bisect(fences, h.start()) % 2
        ]
        titles = [(h["atx"] or h["underlined"]).strip()[:_MAX_HEADING] for h in headings]
        if headings and headings[0].start() == start:
            heading = titles[0]
        lines, pages = ((first, number) if mark == own else None for own in "\n\f")
        source = Source(str(path), lines, pages, heading)
        yield Part(source, text[start:end], f"{path.stem} {heading or ''}")
        heading = titles[-1] if titles else heading
