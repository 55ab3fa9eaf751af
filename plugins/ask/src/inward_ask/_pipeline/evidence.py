"""What the steps hand to each other."""

import os
from collections.abc import Callable, Generator, Sequence
from typing import NamedTuple, Self, TypeAlias

from attrs import evolve, field, frozen
from attrs.validators import deep_iterable, instance_of

import inward
from inward.documents import Document
from inward_ask._events import Ending, Text
from inward_ask._passages import Passage
from inward_ask.collections import Collection, contents


@frozen(kw_only=True)
class Evidence:
    """The passages that a question will be answered from, best first.

    Unless an answer seems `found`, they are merely the nearest; `absent` then has any name, year or
    version of the question that they lack.

    The model reads the first passage's `text`, or else the `document` if there is one, and is told
    each passage's `quote`. `footnote` gives a last line for its answer, from the passages that the
    window had room for.

    Report long work to `progress`: a responder or check that is silent for 30 seconds has failed.
    """

    context: inward.Context
    passages: Sequence[Passage] = field(default=(), validator=deep_iterable(instance_of(Passage)))
    found: bool = True
    collection: Collection | None = None
    document: Document | None = None
    footnote: Callable[[Sequence[Passage]], str] | None = None
    warnings: tuple[str, ...] = ()
    absent: tuple[str, ...] = ()
    progress: inward.Progress = inward.no_progress

    def files(self) -> list[str]:
        """The path of every file that the question is about."""
        if self.collection:
            return list(contents(self.context.kernel, self.collection).files)
        return [str(self.document.path)] if self.document else []

    def read(self, path: str) -> Document:
        """One of those files, whole. Raises `DocumentError` if it cannot be read."""
        if self.document and path == str(self.document.path):
            return self.document
        encoding = self.collection.encoding if self.collection else None
        return Document(self.context.kernel, path, encoding=encoding, progress=self.progress)

    def whole(self, path: str) -> Self:
        """The evidence with which the model reads all of one file, and nothing else."""
        document = self.read(path)
        return evolve(self, passages=[all_of(document)], document=document, found=True)

    def name_of(self, passage: Passage) -> str:
        """A passage's file, as it is called inside the collection."""
        path = passage.path
        return self.collection.name_of(path) if self.collection else os.path.basename(path)


def all_of(document: Document) -> Passage:
    return Passage(
        path=str(document.path),
        lines=None,
        pages=None,
        heading=None,
        score=1.0,
        quote="",
        table_header=None,
        text=document.text,
    )


class Drafted(NamedTuple):
    """How an unchecked answer ended, and the evidence that it was really given."""

    ending: Ending
    evidence: Evidence


Draft: TypeAlias = Generator[Text | Drafted, None, None]
