"""The rerankers: cross-encoders, which read the question together with each text."""

from collections.abc import Callable, Sequence
from functools import partial

from inward_ask.retrieval import Query
from inward_search._encoder import Encoder, load, on_every_core
from inward_search._languages import is_foreign
from inward_search._settings import settings_of


def score(query: Query, texts: Sequence[str]) -> list[float | None]:
    encoder = _loaded(query, settings_of(query.context).reranker)
    known = [text for text in texts if encoder.knows(query.text) and encoder.knows(text)]
    return _scores(partial(encoder.score, query.text), known, texts)


def score_the_rest(query: Query, texts: Sequence[str]) -> list[float | None]:
    """Its model is loaded only for what the first one does not know."""
    settings = settings_of(query.context)
    foreign = [text for text in texts if is_foreign(query.text) or is_foreign(text)]
    if not foreign or _loaded(query, settings.reranker).knows_other_languages:
        return [None] * len(texts)
    encoder = _loaded(query, settings.multilingual_reranker)
    return _scores(partial(encoder.score, query.text), foreign, texts)


def _loaded(query: Query, name: str) -> Encoder:
    return load(query.context.kernel, name, query.progress, task="rerank")


def _scores(
    judge: Callable[[str], float], chosen: Sequence[str], texts: Sequence[str]
) -> list[float | None]:
    scores = dict(zip(chosen, on_every_core(judge, chosen), strict=True))
    return [scores.get(text) for text in texts]
