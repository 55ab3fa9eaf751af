"""The retriever: it compares the question's vector with those of all chunks.

A multilingual model takes what the first one does not know: chunks in other languages, and every
chunk for a question in one.
"""

from collections.abc import Sequence
from typing import NamedTuple

import inward
from inward_ask.retrieval import Corpus, Matches, Query
from inward_search._embedding import Embedder
from inward_search._settings import settings_of

_MATCHES, _STAND_INS = 50, 3
_POINTS_PER_LEVEL = 4.0  # on the reranker's scale


class _Found(NamedTuple):
    """The `levels` of the nearest chunks, and the keys of those that the model could not read.

    `unread` is `None` if it could not read the question.
    """

    levels: dict[str, float]
    is_measured: bool = False
    unread: Sequence[str] | None = None
    share_done: float = 1


def retrieve(query: Query, corpus: Corpus) -> Matches:
    kernel, settings = query.context.kernel, settings_of(query.context)
    first, warnings = Embedder(kernel, settings.embedder, corpus, query.progress), []
    found = [_nearest(first, query) if first.encoder.knows(query.text) else _Found({})]
    if (unread := found[0].unread) != [] and (name := settings.multilingual_embedder):
        try:
            found.append(_nearest(Embedder(kernel, name, corpus, query.progress, unread), query))
        except inward.InwardError as error:
            why = f"{error.message} {error.recovery}"
            warnings.append(f"Other languages than English were searched by words alone. {why}")
    if (share := min(each.share_done for each in found)) < 1:
        warnings.append(
            f"Only {share:.0%} of {corpus.name} is searched by meaning so far, and the rest by "
            f"words. To finish that, run `inward collections index {corpus.name}`."
        )
    if not (levels := {k: level for each in reversed(found) for k, level in each.levels.items()}):
        return Matches({}, warnings=warnings)
    best = max(levels.values())
    worst = sorted(levels.values(), reverse=True)[:_MATCHES][-1]
    zero = min(worst, best - 1)  # among few chunks, the worst may be good too
    scores = {key: level - zero for key, level in levels.items()}
    if unread and not found[1:]:  # a chunk without a vector must not lose to any other for that
        ranks = enumerate(query.matched[:_STAND_INS])
        scores |= {key: (best - zero) / (2 + rank) for rank, key in ranks if key in unread}
    is_measured = all(each.is_measured for each in found if each.levels)
    points = _POINTS_PER_LEVEL * max(-1, min(best, 1)) if is_measured else 0
    return Matches(scores, confidence=points, warnings=warnings)


def prepare(corpus: Corpus, context: inward.Context, progress: inward.Progress) -> None:
    kernel, settings = context.kernel, settings_of(context)
    unread = Embedder(kernel, settings.embedder, corpus, progress).finish().blank_keys()
    if unread and settings.multilingual_embedder:
        Embedder(kernel, settings.multilingual_embedder, corpus, progress, unread).finish()


def _nearest(embedder: Embedder, query: Query) -> _Found:
    vectors, missing = embedder.catch_up(first=query.matched)
    done, unread, habits = len(vectors.keys), vectors.blank_keys(), embedder.habits
    for keys in (query.among, embedder.only):
        if keys is not None:
            vectors, _ = vectors.narrowed_to(keys)
    similar = vectors.nearest(embedder.embed(habits.query_prefix + query.text), _MATCHES)
    levels = {key: habits.scale.level(similarity) for key, similarity in similar.items()}
    return _Found(levels, habits.scale.is_measured, unread, 1 - missing / (done + missing or 1))
