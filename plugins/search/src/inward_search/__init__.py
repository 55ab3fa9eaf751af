"""Search by meaning, a reranker that knows when nothing answers, and a second reader."""

from collections.abc import Iterator

import inward
from inward_ask import Check, Reranker, Retriever

__all__: list[str] = []


@inward.hookimpl(optionalhook=True)
def inward_retrievers(context: inward.Context) -> Iterator[Retriever]:
    from inward_search._settings import settings_of

    if settings_of(context).embedder:
        meaning = f"{__name__}._meaning"
        yield Retriever(
            "meaning",
            f"{meaning}:retrieve",
            prepare=f"{meaning}:prepare",
            description="compares the vectors of an embedding model",
            order=10,
        )


@inward.hookimpl(optionalhook=True)
def inward_rerankers(context: inward.Context) -> Iterator[Reranker]:
    from inward_search._settings import settings_of

    if (settings := settings_of(context)).reranker:
        yield Reranker(
            "cross-encoder",
            f"{__name__}._reranking:score",
            floor=settings.floor,
            weight=0.09,  # its scores reach about 10
            description="reads the question together with each text",
            order=10,
        )
    if settings.reranker and settings.multilingual_reranker:
        yield Reranker(
            "multilingual",
            f"{__name__}._reranking:score_the_rest",
            floor=settings.multilingual_floor,
            weight=0.09,
            description="does the same where the question or the text is not English",
            order=11,
        )


@inward.hookimpl(optionalhook=True)
def inward_checks(context: inward.Context) -> Iterator[Check]:
    if _has_reader(context):
        module = f"{__name__}._second_reader"
        yield Check(
            "reader",
            f"{module}:judge",
            read_ahead=f"{module}:read_ahead",
            description="confirms an answer that a span model finds too",
            order=2010,
        )


@inward.hookimpl(optionalhook=True)
def inward_http_routes(context: inward.Context) -> Iterator[object]:
    from inward_search._settings import settings_of
    from inward_serve import Route

    if settings_of(context).embedder:
        handle = f"{__name__}._route:embeddings"
        yield Route("embeddings", handle, path="/v1/embeddings", method="POST", order=10)


def _has_reader(context: inward.Context) -> bool:
    """A failure of this hook would withhold every answer, so a bad table is left to the check."""
    table = context.kernel.config.get("search")
    return not isinstance(table, dict) or table.get("reader") != ""
