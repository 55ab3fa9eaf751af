"""Search by meaning, and a reranker that also knows when nothing answers a question."""

from collections.abc import Iterator

import inward
from inward_ask import Reranker, Retriever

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
