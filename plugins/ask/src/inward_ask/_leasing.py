"""A lease on the artifact that would answer, for a caller who generates by itself."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager

import inward
from inward.internalize import Message
from inward_ask._loaded.runtimes import Runtimes
from inward_ask._pipeline.find import find
from inward_ask._pipeline.lease import DocumentTooLongError, Leased, leasing
from inward_ask._pipeline.respond import consult
from inward_ask._subjects import Subject, as_collection, request_about
from inward_ask.collections import Collection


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
    with ExitStack() as held:
        yield lease_best(held, kernel, subject, messages, session, None, progress)


def lease_best(
    held: ExitStack,
    kernel: inward.Kernel,
    subject: Subject,
    messages: Sequence[Message],
    session: str,
    runtimes: Runtimes | None,
    progress: inward.Progress,
) -> tuple[Leased | None, Collection | None]:
    request = request_about(subject, messages, session)
    reply, evidence = None, find(kernel, request, subject, progress)
    if request.question:
        reply, evidence = consult(request, evidence)
    if reply or (evidence.collection and not evidence.passages):
        return None, evidence.collection
    try:
        leased, _ = held.enter_context(leasing(subject, evidence, session, runtimes))
    except DocumentTooLongError:
        if not (split := as_collection(kernel, subject, progress)):
            raise
        return lease_best(held, kernel, split, messages, session, runtimes, progress)
    return leased, evidence.collection
