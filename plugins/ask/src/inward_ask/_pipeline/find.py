"""The first step: what the model is to read. A single document leaves nothing to choose."""

import os
from collections.abc import Iterator, Mapping, Sequence

from attrs import frozen

import inward
from inward.documents import Document
from inward.internalize import Message
from inward_ask._subjects import Subject
from inward_ask.collections import Collection, Part
from inward_ask.collections._indexing import with_index
from inward_ask.collections._parts import document_of
from inward_ask.collections._retrieval import follow

_MAX_FILES_WARNED_OF = 3


@frozen
class Evidence:
    """An artifact's id, a document, or `None` if a collection has no match.

    The document of a collection's `part` is in the home. `warnings` say what was not read.
    """

    what: str | Document | None
    part: Part | None = None
    warnings: tuple[str, ...] = ()


def find_evidence(
    kernel: inward.Kernel, subject: Subject, messages: Sequence[Message], progress: inward.Progress
) -> Evidence:
    """What best answers the last message."""
    what = subject.what
    if isinstance(what, str):
        return Evidence(what)
    if isinstance(what, Document):
        return Evidence(what, warnings=tuple(f"{what.path.name}: {w}" for w in what.warnings))
    part, unread = with_index(
        kernel, what, lambda index: (follow(index, messages), index.warnings()), progress=progress
    )
    warnings = tuple(_about_files(what, unread, part.source.path if part else None))
    return Evidence(document_of(kernel, part) if part else None, part, warnings)


def _about_files(
    collection: Collection, unread: Mapping[str, Sequence[str]], cited: str | None
) -> Iterator[str]:
    """The answer may stand in what was not read, so the other files count too."""
    paths = sorted(unread, key=lambda path: path != cited)
    for path in paths[:_MAX_FILES_WARNED_OF]:
        yield from (f"{os.path.basename(path)}: {warning}" for warning in unread[path])
    if more := len(paths[_MAX_FILES_WARNED_OF:]):
        command = f"inward collections show {collection.name}"
        yield f"Further files with warnings: {more:,}. See `{command}`."


def nothing_matches(collection: Collection) -> str:
    """The answer to a question of which no word is found."""
    return f"Nothing in {collection.name} matches that question. Try words that its files use."
