"""What the steps hand to each other."""

import os
from collections.abc import Callable, Generator, Sequence
from typing import NamedTuple, Protocol, Self, TypeAlias

from attrs import evolve, field, frozen
from attrs.validators import deep_iterable, instance_of

import inward
from inward.documents import Document
from inward_ask._events import Ending, Text
from inward_ask._passages import Passage, Source
from inward_ask.collections import Collection, contents
from inward_ask.retrieval._quoting import passages_in


@frozen
class Brief:
    """A `text` that the model reads in place of a passage, and what it is to do with it.

    With an empty `instruction` the model gets the conversation as it is. Otherwise it may write so
    many `tokens`, and an engine that can keeps it to the `grammar`, in GBNF.
    """

    text: str
    instruction: str
    tokens: int = field(default=256, kw_only=True)
    grammar: str | None = field(default=None, kw_only=True)


class Writer(Protocol):
    """The request's model, for a responder's own use."""

    @property
    def is_strong(self) -> bool:
        """Whether it can be trusted with more than reading off an answer."""

    @property
    def writes_queries(self) -> bool:
        """Whether its SQL for a table is better than its own counting."""

    @property
    def whole_passages(self) -> int:
        """How many of the passages it reads in full."""

    def write(self, brief: Brief, evidence: "Evidence") -> str:
        """What it writes, which nobody else sees."""


@frozen(kw_only=True)
class Evidence:
    """The passages that a question will be answered from, best first.

    Unless an answer seems `found`, they are merely the nearest; `absent` then has any name, year or
    version of the question that they lack.

    The model reads the first passage's `text`, or else the `document` if there is one, and is told
    each passage's `quote`. `footnote` gives a last line for its answer, from the passages that the
    window had room for. With a `brief`, it gets only that, and the passages are its sources.
    A responder can have the `model` write for it, if there is a language model at its disposal.

    `file_warnings` are those of the `warnings` that tell how a file was read.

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
    brief: Brief | None = None
    model: Writer | None = None
    file_warnings: tuple[str, ...] = ()
    # Each responder and check asks for the nearest parts, and `evolve` hands this on.
    _ranked: dict[object, list[Passage]] = field(factory=dict, eq=False, repr=False)

    @property
    def has_text(self) -> bool:
        """Whether there is anything for the model to read."""
        return bool(self.passages or self.brief)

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

    def set_aside(self, note: str = "No document is needed for this.") -> Self:
        """For a message that the documents do not bear on. The model gets only the `note`."""
        brief = Brief(note, "")
        return evolve(self, passages=(), brief=brief, found=True, absent=(), footnote=None)

    def nearest(self, question: str) -> list[Passage]:
        """The passages; or of a `document`, the few parts whose words fit the question best."""
        if self.document and self.passages:
            if (key := (question, self.passages[0])) not in self._ranked:
                self._ranked[key] = passages_in(self.document, self.passages[0], question)
            return list(self._ranked[key])
        return list(self.passages)

    def name_of(self, passage: Passage | Source) -> str:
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
    basis: str = ""


class Begun(NamedTuple):
    """The model has its first words, and so has read this evidence."""

    evidence: Evidence


Draft: TypeAlias = Generator[Begun | Text | Drafted, None, None]
