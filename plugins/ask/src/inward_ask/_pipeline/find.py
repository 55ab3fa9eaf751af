"""The first step: the passages that bear on the question. One document leaves nothing to choose."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

from attrs import evolve

import inward
from inward.documents import Document, DocumentError
from inward.internalize import Artifact
from inward_ask._defaults import Settings
from inward_ask._passages import Passage
from inward_ask._pipeline.evidence import Evidence, all_of
from inward_ask._request import Request, questions_in
from inward_ask._subjects import Subject
from inward_ask.collections import Collection
from inward_ask.collections._narrowing import narrowed
from inward_ask.collections._parts import part_in_file
from inward_ask.retrieval._quoting import spelled_out
from inward_ask.retrieval._ranking import Ranker, Ranking
from inward_ask.retrieval._searching import about_files

_PASSAGES = 4
_NEAR = 0.7  # of the best score
_NEAREST = 3


def find(
    kernel: inward.Kernel, request: Request, subject: Subject, progress: inward.Progress
) -> Evidence:
    """What best answers the last message."""
    evidence, what = Evidence(context=kernel.context(), progress=progress), subject.what
    if isinstance(what, Collection):
        what = narrowed(kernel, what, request.only, request.since, progress)
        return _in_collection(evolve(evidence, collection=what), what, request)
    if request.only or request.since:
        raise inward.UsageError(
            "A single document or artifact cannot be narrowed to some files.",
            recovery="Leave out --path and --since, or ask about a folder.",
        )
    if isinstance(what, Document):
        warnings = tuple(f"{what.path.name}: {warning}" for warning in what.warnings)
        return evolve(
            evidence,
            passages=[all_of(what)],
            document=what,
            warnings=warnings,
            file_warnings=warnings,
        )
    return _behind(evidence, subject.artifact) if subject.artifact else evidence


def _in_collection(evidence: Evidence, collection: Collection, request: Request) -> Evidence:
    if not (questions := questions_in(request.messages)):
        return evolve(evidence, found=False)
    kernel = evidence.context.kernel
    budget = kernel.settings("ask", Settings).further_bytes
    evidence.progress("Searching")
    ranker = Ranker(kernel, collection, evidence.progress)
    ranking, passages = ranker.rank(questions, _PASSAGES), []
    if ranking.leader:
        passages = [ranking.leader]
        if ranking.found or request.force:
            passages += _within(budget, _near_the_best(ranker, ranking))
        else:
            nearest = ranking.hits[1:_NEAREST]
            passages += (ranker.passage(ranking.query, hit, is_judged=False) for hit in nearest)
    unread = tuple(about_files(collection, ranker.unread, passages[0].path if passages else None))
    return evolve(
        evidence,
        passages=passages,
        found=ranking.found,
        absent=ranking.absent,
        warnings=(*ranker.warnings, *unread),
        file_warnings=unread,
    )


def _near_the_best(ranker: Ranker, ranking: Ranking) -> Iterator[Passage]:
    best, *others = ranking.hits
    return (ranker.passage(ranking.query, h) for h in others if h.score >= _NEAR * best.score)


def _within(budget: int, passages: Iterable[Passage]) -> Iterator[Passage]:
    for passage in passages if budget else ():
        if (size := len(spelled_out(passage).encode())) <= budget:
            budget -= size
            yield passage


def _behind(evidence: Evidence, artifact: Artifact) -> Evidence:
    """The text that an artifact was made of. It may be gone, or the file may have none."""
    kernel, manifest = evidence.context.kernel, artifact.manifest
    encoding = dict(pairwise(manifest.replay_recipe.args)).get("--encoding")
    with suppress(DocumentError):
        document = Document(kernel, manifest.source_path, encoding=encoding)
        passage = all_of(document)
        if part := part_in_file(kernel, Path(manifest.source_path)):
            place = part.source
            passage = evolve(
                passage,
                path=place.path,
                lines=place.lines,
                pages=place.pages,
                inside=place.inside,
                ocr=place.ocr,
            )
        return evolve(evidence, passages=[passage], document=document)
    return evidence
