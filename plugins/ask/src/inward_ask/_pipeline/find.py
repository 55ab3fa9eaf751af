"""The first step: what the model is to read. A single document leaves nothing to choose."""

from collections.abc import Sequence

from attrs import frozen

import inward
from inward.documents import Document
from inward.internalize import Message
from inward_ask._subjects import Subject
from inward_ask.collections import Collection, Part, pick
from inward_ask.collections._parts import document_of


@frozen
class Evidence:
    """An artifact's id or a document. The document of a collection's `part` is in the home."""

    what: str | Document
    part: Part | None = None


def find_evidence(
    kernel: inward.Kernel, subject: Subject, messages: Sequence[Message], progress: inward.Progress
) -> Evidence | None:
    """What best answers the last message. Gives `None` if a collection has no match."""
    if not isinstance(subject.what, Collection):
        return Evidence(subject.what)
    part = pick(kernel, subject.what, messages, progress=progress)
    return Evidence(document_of(kernel, part), part) if part else None


def nothing_matches(collection: Collection) -> str:
    """The answer to a question of which no word is found."""
    return f"Nothing in {collection.name} matches that question. Try words that its files use."
