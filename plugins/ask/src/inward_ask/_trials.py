"""Tries this plugin's kinds of declarations, for `inward plugins check`."""

import inward
from inward.storage import write_file
from inward_ask import collections
from inward_ask._declarations import Answerer, Reranker, Retriever
from inward_ask.collections._indexing import with_index
from inward_ask.retrieval._protocol import Matches, Query, finite
from inward_ask.retrieval._providers import corpus_of

_QUESTION = "When does the ferry leave?"
_TEXTS = "The ferry leaves the north pier at nine.", "Tickets cost four crowns."


def answerer(declared: Answerer, context: inward.Context) -> str:
    if (found := declared.connect(context)) is not None and not callable(found):
        raise TypeError(f"`connect` gave a {type(found).__name__}, and no function")
    return "connects" if found else "has no server here"


def retriever(declared: Retriever, context: inward.Context) -> str:
    kernel, folder = context.kernel, context.home / "texts"
    for number, text in enumerate(_TEXTS):
        write_file(folder / f"{number}.txt", text.encode())
    collection = collections.add(kernel, "check", folder)
    revision = with_index(kernel, collection, lambda index: index.terms.revision())
    corpus = corpus_of(kernel, collection, revision, declared)
    if declared.prepare:
        declared.prepare(corpus, context, inward.no_progress)
    found = declared.retrieve(Query(_QUESTION, context=context), corpus)
    scores = (found if isinstance(found, Matches) else Matches(found)).scores
    if strange := scores.keys() - set(corpus.keys()):
        raise ValueError(f"{min(strange)!r:.40} is the key of no chunk")
    return f"gives valid scores, for {len(scores)} of {len(_TEXTS)} chunks"


def reranker(declared: Reranker, context: inward.Context) -> str:
    scores = list(declared.score(Query(_QUESTION, context=context), _TEXTS))
    if len(scores) != len(_TEXTS):
        raise ValueError(f"it gave {len(scores)} scores for {len(_TEXTS)} texts")
    return "scores " + ", ".join("nothing" if s is None else f"{finite(s):.3g}" for s in scores)
