"""The second step: the evidence's artifact, reused or built, and leased before gc can take it."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager

from attrs import evolve, frozen

import inward
from inward import internalize
from inward.documents import Document, DocumentError
from inward.internalize import Lease, Message
from inward_ask._loaded.runtimes import Runtimes
from inward_ask._pipeline.evidence import Evidence
from inward_ask._pipeline.find import find_evidence
from inward_ask._subjects import Subject, as_collection
from inward_ask.collections import Collection, Part, Source
from inward_ask.collections._parts import can_be_halved, halve, under_own_name

_ATTEMPTS = 3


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
def lease_subject(
    kernel: inward.Kernel,
    subject: Subject,
    messages: Sequence[Message],
    *,
    session: str,
    progress: inward.Progress = inward.no_progress,
) -> Iterator[tuple[Leased | None, Collection | None]]:
    """Lease the artifact that best answers the last message, and build it if need be.

    Gives the lease, which is `None` if no part of a collection answers it, and any collection.
    Raises as `inward.internalize.create` and `attach` do.
    """
    with find_and_lease(kernel, subject, messages, session, None, progress) as found:
        yield found.leased, found.collection


@frozen
class Found:
    """What the first two steps came to."""

    evidence: Evidence
    leased: Leased | None
    collection: Collection | None


@contextmanager
def find_and_lease(
    kernel: inward.Kernel,
    subject: Subject,
    messages: Sequence[Message],
    session: str,
    runtimes: Runtimes | None,
    progress: inward.Progress,
) -> Iterator[Found]:
    """As `lease_subject`. A build shares the weights of its model in `runtimes`."""
    leased, attempts_left = None, _ATTEMPTS
    with ExitStack() as stack:
        while not leased:
            try:
                evidence = find_evidence(kernel, subject, messages, progress)
                if not (what := evidence.what):
                    break
                leased = stack.enter_context(
                    _lease(kernel, subject, what, evidence, session, runtimes, progress)
                )
            except internalize.ContextLengthError:
                if not (smaller := _in_smaller_parts(kernel, subject, evidence.part, progress)):
                    raise
                subject = smaller
            except (internalize.UnknownArtifactError, DocumentError):
                attempts_left -= 1  # gc took the artifact, or an edit the part
                if not attempts_left or isinstance(subject.what, str):
                    raise
        yield Found(
            evidence, leased, subject.what if isinstance(subject.what, Collection) else None
        )


@contextmanager
def _lease(
    kernel: inward.Kernel,
    subject: Subject,
    what: str | Document,
    evidence: Evidence,
    session: str,
    runtimes: Runtimes | None,
    progress: inward.Progress,
) -> Iterator[Leased]:
    if isinstance(what, str):
        with Lease(kernel, what, session=session) as lease:
            yield Leased(lease=lease)
        return
    recipe, part = subject.recipe, evidence.part
    if runtimes and part:
        runtimes.expect_part(recipe)
    created = recipe.create(
        kernel,
        what,
        under_own_name(progress, part) if part else progress,
        runtime=runtimes.for_build(recipe) if runtimes else None,
    )
    progress("Verifying")
    with Lease(kernel, created.artifact_id, session=session) as lease:
        yield Leased(
            lease=lease,
            cache_hit=created.cache_hit,
            rebuild_reason=created.rebuild_reason,
            fetched=created.fetched,
            warnings=created.warnings,
            sources=tuple(quote.source for quote in evidence.quotes),
        )


def _in_smaller_parts(
    kernel: inward.Kernel, subject: Subject, part: Part | None, progress: inward.Progress
) -> Subject | None:
    """The subject after the evidence was split, since it overfills the model's window."""
    what = subject.what
    if isinstance(what, Document) and subject.may_split:
        return evolve(subject, what=as_collection(kernel, what, subject.recipe, progress))
    if isinstance(what, Collection) and part and can_be_halved(part):
        halve(kernel, what, part)
        return subject
    return None
