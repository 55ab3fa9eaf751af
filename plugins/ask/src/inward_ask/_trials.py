"""Tries this plugin's kinds of declarations, for `inward plugins check`."""

import inward
from inward.storage import write_file
from inward_ask import collections
from inward_ask._declarations import Answerer, Check, Loader, Reranker, Responder, Retriever
from inward_ask._events import MODEL, Reply
from inward_ask._fetching.keeping import fetch
from inward_ask._pipeline.check import verdict_of
from inward_ask._pipeline.evidence import Evidence
from inward_ask._pipeline.respond import response_of
from inward_ask._request import Request
from inward_ask.collections._indexing import with_index
from inward_ask.retrieval import search
from inward_ask.retrieval._protocol import Matches, Query, finite
from inward_ask.retrieval._providers import corpus_of

_QUESTION = "When does the ferry leave?"
_TEXTS = "The ferry leaves the north pier at nine.", "Tickets cost four crowns."
_REQUEST = Request(_QUESTION, collection="check")


def answerer(declared: Answerer, context: inward.Context) -> str:
    if declared.reach and declared.reach(context, start=False):
        return "reaches a server"
    if (found := declared.connect and declared.connect(context)) and not callable(found):
        raise TypeError(f"`connect` gave a {type(found).__name__}, and no function")
    return "connects" if found else "has no server here"


def loader(declared: Loader, context: inward.Context) -> str:
    if not declared.example:
        return "has no example to fetch"
    return f"fetches {fetch(context, declared, declared.example, inward.no_progress).name}"


def responder(declared: Responder, context: inward.Context) -> str:
    response = response_of(declared, _REQUEST, _evidence(context), inward.no_progress)
    return f"gives {type(response).__name__.lower()}" if response else "passes a question on"


def check(declared: Check, context: inward.Context) -> str:
    evidence = _evidence(context)
    reply = Reply(_TEXTS[0], sources=[evidence.passages[0].source], responder=MODEL)
    verdict = verdict_of(declared, _REQUEST, evidence, reply, inward.no_progress)
    return f"says {verdict.outcome}" if verdict else "has no verdict on a right answer"


def retriever(declared: Retriever, context: inward.Context) -> str:
    kernel, collection = context.kernel, _collection(context)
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


def _collection(context: inward.Context) -> collections.Collection:
    for number, text in enumerate(_TEXTS):
        write_file(context.home / "texts" / f"{number}.txt", text.encode())
    return collections.add(context.kernel, "check", context.home / "texts")


def _evidence(context: inward.Context) -> Evidence:
    collection = _collection(context)
    passages = search(context.kernel, _QUESTION, collection=collection.name).passages
    return Evidence(context=context, passages=passages, collection=collection)
