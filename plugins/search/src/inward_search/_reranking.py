"""The reranker: a cross-encoder, which reads the question together with each text."""

from collections.abc import Sequence
from functools import partial

from inward_ask.retrieval import Query
from inward_search._encoder import load, on_every_core
from inward_search._settings import settings_of


def score(query: Query, texts: Sequence[str]) -> list[float | None]:
    name = settings_of(query.context).reranker
    encoder = load(query.context.kernel, name, query.progress, scores=True)
    if not encoder.understands(query.text):
        return [None] * len(texts)
    return on_every_core(partial(encoder.score, query.text), texts)
