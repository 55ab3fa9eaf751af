"""The artifact of the evidence: reused or built, and leased before gc can take it."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial

from attrs import evolve, frozen

from inward import internalize
from inward.documents import DocumentError
from inward.internalize import ContextLengthError, CreateResult, Lease
from inward_ask._loaded.runtimes import Runtimes
from inward_ask._passages import Source
from inward_ask._pipeline.evidence import Evidence
from inward_ask._subjects import Subject
from inward_ask.collections import Part
from inward_ask.collections._parts import read_to_fit

_ATTEMPTS = 3
_BRIEFING_BYTES = 1500


class DocumentTooLongError(ContextLengthError):
    """A whole document overfills the window, whatever the question."""


@frozen(kw_only=True)
class Leased:
    """A lease, and how its artifact came to be. A part of a collection has `sources`."""

    lease: Lease
    cache_hit: bool = True
    rebuild_reason: str | None = None
    sources: tuple[Source, ...] = ()
    fetched: bool = False
    warnings: tuple[str, ...] = ()


@contextmanager
def leasing(
    subject: Subject, evidence: Evidence, session: str, runtimes: Runtimes | None
) -> Iterator[tuple[Leased, Evidence]]:
    """Also gives the evidence, whose first passage may have been cut to fit the window.

    A build shares the weights of its model in `runtimes`.
    """
    kernel = evidence.context.kernel
    if isinstance(subject.what, str):
        with Lease(kernel, subject.what, session=session) as lease:
            lease.use()  # another's artifact may not be for questions
            yield Leased(lease=lease), evidence
        return
    with ExitStack() as stack:
        for attempts_left in reversed(range(_ATTEMPTS)):
            try:
                created, given = _read(subject, evidence, runtimes)
                evidence.progress("Verifying")
                lease = stack.enter_context(Lease(kernel, created.artifact_id, session=session))
                break
            except (internalize.UnknownArtifactError, DocumentError):
                if not attempts_left:  # gc took the artifact, or an edit the part's file
                    raise
        leased = Leased(
            lease=lease,
            cache_hit=created.cache_hit,
            rebuild_reason=created.rebuild_reason,
            fetched=created.fetched,
            warnings=created.warnings,
            sources=() if given.document else tuple(p.source for p in given.passages),
        )
        yield leased, given


def _read(
    subject: Subject, evidence: Evidence, runtimes: Runtimes | None
) -> tuple[CreateResult, Evidence]:
    kernel, recipe = evidence.context.kernel, subject.recipe
    if runtimes:
        runtimes.expect(recipe, _expected_bytes(evidence, recipe.advice.whole_passages))
    for_build = partial(runtimes.for_build, recipe) if runtimes else lambda: None
    if evidence.brief:
        path = evidence.passages[0].path if evidence.passages else "aside"
        brief = Part(Source(path), evidence.brief.text)
        piece, created = read_to_fit(kernel, recipe, brief, for_build, evidence.progress)
        cut = ["The window had room for only a part of what was chosen."] * (piece != brief)
        return created, evolve(evidence, warnings=(*evidence.warnings, *cut))
    if document := evidence.document:
        try:
            return recipe.create(kernel, document, evidence.progress, runtime=for_build()), evidence
        except ContextLengthError as error:
            raise DocumentTooLongError(error.message, recovery=error.recovery) from None
    first, *others = evidence.passages
    whole = Part(first.source, first.text)
    piece, created = read_to_fit(kernel, recipe, whole, for_build, evidence.progress)
    first = evolve(first, text=piece.text, lines=piece.source.lines)
    if first.quote not in piece.text:
        first = evolve(first, quote=piece.text[piece.lead :], quote_lines=None, quote_pages=None)
    return created, evolve(evidence, passages=[first, *others])


def _expected_bytes(evidence: Evidence, parts: int) -> int:
    if evidence.brief:
        return len(evidence.brief.text.encode()) + _BRIEFING_BYTES
    if evidence.document:
        return len(evidence.document.text.encode(errors="replace"))
    return (parts * evidence.collection.part_bytes if evidence.collection else 0) + _BRIEFING_BYTES
