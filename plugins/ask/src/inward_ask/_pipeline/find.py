"""The first step: what the model is to read. A single document leaves nothing to choose."""

from collections.abc import Iterable, Iterator, Sequence

from attrs import evolve

import inward
from inward.documents import Document
from inward.internalize import Message
from inward_ask._defaults import Settings
from inward_ask._pipeline import overviews
from inward_ask._pipeline.evidence import Evidence
from inward_ask._questions import questions_in
from inward_ask._subjects import Subject
from inward_ask.collections import Collection
from inward_ask.collections._parts import document_of
from inward_ask.retrieval._quoting import Quote
from inward_ask.retrieval._ranking import Ranker, Ranking
from inward_ask.retrieval._searching import about_files

_PASSAGES = 4
_NEAR = 0.7  # of the best score
_NEAREST = 3


def find_evidence(
    kernel: inward.Kernel, subject: Subject, messages: Sequence[Message], progress: inward.Progress
) -> Evidence:
    """What best answers the last message."""
    what = subject.what
    if isinstance(what, str):
        return Evidence(what)
    if isinstance(what, Document):
        return Evidence(what, warnings=tuple(f"{what.path.name}: {w}" for w in what.warnings))
    if not (questions := questions_in(messages)):
        return _nothing_matches(what)
    budget = kernel.settings("ask", Settings).further_bytes
    evidence = overviews.answer(kernel, what, questions[-1], budget, progress)
    evidence = evidence or _search(kernel, what, questions, subject.force, budget, progress)
    if subject.force and not evidence.part and not evidence.found:
        evidence = evolve(overviews.openings(kernel, what, budget, progress), found=False)
    return evolve(evidence, what=document_of(kernel, evidence.part) if evidence.part else None)


def _search(
    kernel: inward.Kernel,
    collection: Collection,
    questions: Sequence[str],
    force: bool,
    budget: int,
    progress: inward.Progress,
) -> Evidence:
    progress("Searching")
    ranker = Ranker(kernel, collection, progress)
    ranking = ranker.rank(questions, _PASSAGES)
    is_summary = overviews.asks_for_summary(questions[-1])
    found = ranking.found or (is_summary and ranking.has_any_term)
    if not (leader := ranking.leader):
        evidence = _nothing_matches(collection)
    elif found or force:
        quotes = (leader, *_within(budget, _near_the_best(ranker, ranking)))
        remark = overviews.drawn_on(quotes) if is_summary else ""
        evidence = Evidence(part=leader.part, quotes=quotes, found=found, remark=remark)
    else:
        others = (ranker.quote(ranking.query, h, is_judged=False) for h in ranking.hits[1:_NEAREST])
        reply = f"Nothing in {collection.name} answers that question."
        evidence = Evidence(quotes=(leader, *others), found=False, reply=reply)
    unread = about_files(collection, ranker.unread, leader.part.source.path if leader else None)
    return evolve(evidence, warnings=(*ranker.warnings, *unread))


def _near_the_best(ranker: Ranker, ranking: Ranking) -> Iterator[Quote]:
    best, *others = ranking.hits
    return (ranker.quote(ranking.query, hit) for hit in others if hit.score >= _NEAR * best.score)


def _within(budget: int, quotes: Iterable[Quote]) -> Iterator[Quote]:
    for quote in quotes if budget else ():
        if (size := len(quote.spelled_out.encode())) <= budget:
            budget -= size
            yield quote


def _nothing_matches(collection: Collection) -> Evidence:
    reply = f"Nothing in {collection.name} matches that question. Try words that its files use."
    return Evidence(found=False, reply=reply)
