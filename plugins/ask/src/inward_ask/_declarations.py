"""What other plugins can contribute to the answering path."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

from attrs import field, frozen
from attrs.converters import optional
from attrs.validators import gt

import inward

if TYPE_CHECKING:
    from inward_ask._streams import Generate
    from inward_ask.retrieval import Corpus, Matches, Query


@frozen
class Answerer(inward.Declaration):
    """A running server that can answer in place of this process.

    `connect` gives `None` if there is none. What it gives raises `ConnectionError` before its
    first piece of text if it cannot serve after all, and then the question is answered here.
    """

    kind = "answerer"

    connect: "Callable[[inward.Context], Generate | None]" = field(converter=inward.deferred)

    def try_out(self, context: inward.Context) -> str:
        """Use it once, for `inward plugins check`."""
        return str(inward.deferred("inward_ask._trials:answerer")(self, context))


@frozen
class Retriever(inward.Declaration):
    """Finds a collection's chunks for a question, beside the built-in search by words.

    `retrieve` gives scores by the chunks' keys, as a mapping or as `Matches`. Its best chunk gains
    `weight`, where the best by words gains 1. `prepare` does ahead of time, and to the end, any
    work that `retrieve` would otherwise do a little at a time.
    """

    kind = "retriever"

    retrieve: "Callable[[Query, Corpus], Matches | Mapping[str, float]]" = field(
        converter=inward.deferred
    )
    prepare: "Callable[[Corpus, inward.Context, inward.Progress], object] | None" = field(
        default=None, converter=optional(inward.deferred), kw_only=True
    )
    weight: float = field(default=1.0, converter=float, validator=gt(0.0), kw_only=True)

    def try_out(self, context: inward.Context) -> str:
        """Use it once, for `inward plugins check`."""
        return str(inward.deferred("inward_ask._trials:retriever")(self, context))


@frozen
class Reranker(inward.Declaration):
    """Reads the question together with each of the best few texts.

    `score` gives a number for each, or `None` for a text that it cannot judge. A text gains its
    score times `weight` if that is positive, where the retrievers' best has about 1. The first
    reranker with a `floor` also picks the quotes, and a question is declined if no text reaches it.
    """

    kind = "reranker"

    score: "Callable[[Query, Sequence[str]], Iterable[float | None]]" = field(
        converter=inward.deferred
    )
    floor: float | None = field(default=None, converter=optional(float), kw_only=True)
    weight: float = field(default=1.0, converter=float, validator=gt(0.0), kw_only=True)

    def try_out(self, context: inward.Context) -> str:
        """Use it once, for `inward plugins check`."""
        return str(inward.deferred("inward_ask._trials:reranker")(self, context))


class Hooks:
    @staticmethod
    @inward.hookspec(Answerer)
    def inward_answerers(context: inward.Context) -> Iterable[Answerer]:
        """Yield servers that `ask` may hand its question to."""
        raise NotImplementedError

    @staticmethod
    @inward.hookspec(Retriever)
    def inward_retrievers(context: inward.Context) -> Iterable[Retriever]:
        """Yield ways to find the chunks of a collection."""
        raise NotImplementedError

    @staticmethod
    @inward.hookspec(Reranker)
    def inward_rerankers(context: inward.Context) -> Iterable[Reranker]:
        """Yield ways to judge the best chunks."""
        raise NotImplementedError
