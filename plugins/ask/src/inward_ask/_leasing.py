"""Creates or reuses an artifact, and leases it before gc can take it."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import count
from typing import TYPE_CHECKING

from attrs import frozen

import inward
from inward import internalize
from inward_ask._choosing import Recipe

if TYPE_CHECKING:
    from inward_ask.collections import Source

_ATTEMPTS = 3


@frozen(kw_only=True)
class Leased:
    """A lease, and how its artifact came to be. A part of a collection has `sources`."""

    lease: internalize.Lease
    cache_hit: bool = True
    rebuild_reason: str | None = None
    sources: "tuple[Source, ...]" = ()


@contextmanager
def lease_source(
    kernel: inward.Kernel,
    document: internalize.Document,
    recipe: Recipe,
    *,
    session: str,
    progress: inward.Progress = inward.no_progress,
) -> Iterator[Leased]:
    """The document's artifact, under a lease for the length of the `with` block."""
    with ExitStack() as stack:
        for attempt in count(1):
            created = recipe.create(kernel, document, progress)
            progress("Verifying")
            lease = internalize.Lease(kernel, created.artifact_id, session=session)
            try:
                stack.enter_context(lease)
                break
            except internalize.UnknownArtifactError:
                if attempt == _ATTEMPTS:
                    raise
        yield Leased(
            lease=lease, cache_hit=created.cache_hit, rebuild_reason=created.rebuild_reason
        )
