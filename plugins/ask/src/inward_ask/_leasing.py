"""Creates or reuses an artifact, and leases it before gc can take it."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from itertools import count
from typing import Any

import inward
from inward import internalize

_ATTEMPTS = 3


@contextmanager
def lease_source(
    kernel: inward.Kernel,
    document: internalize.Document,
    profile: inward.Profile,
    model: inward.Model,
    *,
    session: str,
    params: Mapping[str, Any] | None = None,
    progress: inward.Progress = inward.no_progress,
) -> Iterator[tuple[internalize.CreateResult, internalize.Lease]]:
    """The document's artifact, under a lease for the length of the `with` block."""
    with ExitStack() as stack:
        for attempt in count(1):
            created = internalize.create(
                kernel,
                document,
                model=model,
                profile=profile.name,
                params=params,
                progress=progress,
            )
            progress("Verifying")
            lease = internalize.Lease(kernel, created.artifact_id, session=session)
            try:
                stack.enter_context(lease)
                break
            except internalize.UnknownArtifactError:
                if attempt == _ATTEMPTS:
                    raise
        yield created, lease
