"""What other plugins can contribute to the answering path."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, TypeVar

from attrs import field, frozen
from attrs.converters import optional
from attrs.validators import gt

import inward

if TYPE_CHECKING:
    from inward_ask._events import Generate, Reply, Verdict
    from inward_ask._handover import Reach
    from inward_ask._pipeline.evidence import Evidence
    from inward_ask._request import Request
    from inward_ask.retrieval import Corpus, Matches, Query

D = TypeVar("D", bound=inward.Declaration)

_RESPONDERS = "inward_ask._responders"


@frozen
class Responder(inward.Declaration):
    """Sees a request and its evidence before any model is leased. The first that takes it decides.

    `respond` gives the answer, as a string or a `Reply`; or other `Evidence`, which the model then
    answers from; or `None`, to pass. One that fails costs a warning.
    """

    kind = "responder"

    respond: "Callable[[Request, Evidence], str | Reply | Evidence | None]" = field(
        converter=inward.deferred
    )

    def try_out(self, context: inward.Context) -> str:
        """Use it once, for `inward plugins check`."""
        return str(inward.deferred("inward_ask._trials:responder")(self, context))


@frozen
class Check(inward.Declaration):
    """Judges every answer, whoever asked for it. `judge` gives a `Verdict`, or `None`.

    While a check that `may_replace` is installed, no text is shown before it has spoken, and if it
    fails there is no answer. Any other that fails costs a warning.

    `read_ahead` is called once the model has begun to write, for work that `judge` will need.
    """

    kind = "check"

    judge: "Callable[[Request, Evidence, Reply], Verdict | None]" = field(converter=inward.deferred)
    may_replace: bool = field(default=False, kw_only=True)
    read_ahead: "Callable[[Request, Evidence], object] | None" = field(
        default=None, converter=optional(inward.deferred), kw_only=True
    )

    def try_out(self, context: inward.Context) -> str:
        """Use it once, for `inward plugins check`."""
        return str(inward.deferred("inward_ask._trials:check")(self, context))


@frozen
class Answerer(inward.Declaration):
    """A running server that can answer in place of this process.

    `connect` gives a function that stands in for the model, or `None` if there is no server.
    `reach` is for a server that runs inward itself, and takes the whole request. Either raises
    `ConnectionError` if the server cannot serve after all, and then the question is answered here.
    """

    kind = "answerer"

    connect: "Callable[[inward.Context], Generate | None] | None" = field(
        converter=optional(inward.deferred)
    )
    reach: "Reach | None" = field(default=None, converter=optional(inward.deferred), kw_only=True)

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
    score times `weight` if that is positive, where the retrievers' best has about 1. Of the
    rerankers with a `floor`, the first that can judge a text also picks the quotes, and a question
    is declined if no text reaches that floor.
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


@frozen
class Download:
    """What a loader has found. The suffix of `name` chooses the reader.

    `content` is taken piece by piece, up to the limit. `version` is any token, such as an ETag.
    """

    name: str
    content: Iterable[bytes]
    version: str | None = field(default=None, kw_only=True)


@frozen
class Loader(inward.Declaration):
    """Fetches a source whose address begins with the loader's name and a colon.

    `load` takes the address, the `version` of the copy that is kept if there is one, and a context.
    It gives a `Download`, or `None` if that version still stands. After an `OSError` the kept copy
    is used, with a warning. `example` is an address that `inward plugins check` may fetch.
    """

    kind = "loader"

    load: Callable[[str, str | None, inward.Context], Download | None] = field(
        converter=inward.deferred
    )
    example: str | None = field(default=None, kw_only=True)

    def try_out(self, context: inward.Context) -> str:
        """Use it once, for `inward plugins check`."""
        return str(inward.deferred("inward_ask._trials:loader")(self, context))


class Hooks:
    @staticmethod
    @inward.hookspec(Loader)
    def inward_loaders(context: inward.Context) -> Iterable[Loader]:
        """Yield ways to fetch a source by its address."""
        raise NotImplementedError

    @staticmethod
    @inward.hookspec(Responder)
    def inward_responders(context: inward.Context) -> Iterable[Responder]:
        """Yield ways to answer a question before, or instead of, the model."""
        raise NotImplementedError

    @staticmethod
    @inward.hookspec(Check)
    def inward_checks(context: inward.Context) -> Iterable[Check]:
        """Yield checks, which confirm, doubt or replace each answer."""
        raise NotImplementedError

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


def own_responders() -> Iterator[Responder]:
    own = {
        "courtesy": ("asides:courtesy", "returns a greeting or thanks"),
        "chore": ("asides:chore", "spares the documents a client's own request, as for a title"),
        "files": ("files:files", "lists the files"),
        "mentions": ("files:mentions", "lists the files with a word"),
        "summary": ("summary:summary", "chooses what a summary draws on"),
    }
    for order, (name, (function, does)) in enumerate(own.items(), start=8):
        yield Responder(name, f"{_RESPONDERS}.{function}", description=does, order=order)
    # After other plugins' responders, which may know their own tables and manuals better.
    late = {
        "table": "queries a whole table",
        "row": "quotes the row that is asked for",
        "manual": "quotes how it is done",
    }
    for order, (name, does) in enumerate(late.items(), start=2000):
        yield Responder(name, f"{_RESPONDERS}.{name}:{name}", description=does, order=order)


def own_checks() -> Iterator[Check]:
    own = {
        "quotations": "doubts a quotation that the text does not have",
        "facts": "doubts a number, date, name, flag or command that the evidence does not have",
        "sums": "doubts what a model has counted or added up by itself",
    }
    # After other plugins' checks, which may replace the text.
    for order, (name, does) in enumerate(own.items(), start=2000):
        yield Check(name, f"inward_ask._checks.{name}:{name}", description=does, order=order)


def declared(kernel: inward.Kernel, kind: type[D], *, complete: bool = False) -> list[D]:
    """A host may ask without having loaded this plugin. It then gets the built-in ones."""
    if kind not in kernel.kinds:
        return [own for own in (*own_responders(), *own_checks()) if isinstance(own, kind)]
    return [provider.declaration for provider in kernel.providers(kind, complete=complete)]
