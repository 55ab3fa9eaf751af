"""Calls the plugins' retrievers and rerankers. One that fails costs a warning."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import TypeVar

from attrs import evolve

import inward
from inward.internalize import blaming
from inward_ask._declarations import Reranker, Retriever, declared
from inward_ask.collections._definition import Collection, retrievers_folder
from inward_ask.collections._indexing import with_index
from inward_ask.retrieval._patience import described, patiently
from inward_ask.retrieval._protocol import Corpus, Matches, Query, finite

T = TypeVar("T")
D = TypeVar("D", Retriever, Reranker)


def prepare(
    kernel: inward.Kernel, collection: Collection, *, progress: inward.Progress = inward.no_progress
) -> None:
    """Index the collection's files, and let each retriever finish its own work on them.

    After an interruption another call does only the rest. Raises `InwardError`.
    """
    revision = with_index(kernel, collection, lambda i: i.terms.revision(), progress=progress)
    for retriever in declared(kernel, Retriever):
        if retriever.prepare:
            corpus = corpus_of(kernel, collection, revision, retriever)
            with blaming(f"retriever {retriever.name}"):
                retriever.prepare(corpus, kernel.context(), progress)


class Providers:
    """For one question. What went wrong is in `warnings`, and is not tried again."""

    def __init__(self, kernel: inward.Kernel, progress: inward.Progress) -> None:
        self._kernel, self._progress = kernel, progress
        self._retrievers = declared(kernel, Retriever)
        self._rerankers = declared(kernel, Reranker)
        self.warnings: dict[str, None] = {}  # in order, and each once

    def retrieve(
        self, question: str, matched: Sequence[str], collection: Collection, revision: str
    ) -> list[tuple[Retriever, Matches]]:
        query = Query(question, context=self._kernel.context(), matched=tuple(matched))
        if collection.only is not None and self._retrievers:
            keys = with_index(self._kernel, collection, lambda i: i.terms.keys(), refresh=False)
            query = evolve(query, among=tuple(keys))

        def work(retriever: Retriever, progress: inward.Progress) -> Matches:
            corpus = corpus_of(self._kernel, collection, revision, retriever)
            found = retriever.retrieve(evolve(query, progress=progress), corpus)
            return found if isinstance(found, Matches) else Matches(found)

        answers = self._ask_each(self._retrievers, work)
        self.warnings |= {w: None for _, matches in answers for w in matches.warnings}
        return answers

    def rerank(
        self, question: str, texts: Sequence[str]
    ) -> list[tuple[Reranker, list[float | None]]]:
        query = Query(question, context=self._kernel.context())

        def work(reranker: Reranker, progress: inward.Progress) -> list[float | None]:
            scores = reranker.score(evolve(query, progress=progress), tuple(texts))
            return [None if s is None else finite(s) for s, _ in zip(scores, texts, strict=True)]

        return self._ask_each(self._rerankers, work) if texts else []

    def _ask_each(
        self, providers: list[D], work: Callable[[D, inward.Progress], T]
    ) -> list[tuple[D, T]]:
        answers = []
        for provider in list(providers):
            name = f"{provider.kind} {provider.name}"
            outcome = patiently((self._kernel, name), partial(work, provider), self._progress)
            if error := outcome.exception():
                providers.remove(provider)
                self.warnings[f"The search went without the {name}. {described(error)}"] = None
            else:
                answers.append((provider, outcome.result()))
        return answers


def corpus_of(
    kernel: inward.Kernel, collection: Collection, revision: str, of: Retriever
) -> Corpus:
    whole = evolve(collection, only=None)  # what a retriever keeps is for every request
    return Corpus(kernel, whole, revision, retrievers_folder(kernel, collection) / of.name)
