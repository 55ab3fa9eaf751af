"""What is done before and after a build. A home without `[share]` pays for none of the imports."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from weakref import WeakKeyDictionary

import inward
from inward.internalize import Artifact, BuildRequest, Fetched
from inward_share._imports import from_imported
from inward_share._settings import Settings

_REST_SECONDS = 60
_failed_at = WeakKeyDictionary[inward.Kernel, float]()


def fetch(request: BuildRequest) -> Fetched | None:
    kernel = request.context.kernel
    if found := from_imported(request):
        return found
    if not kernel.settings("share", Settings).url or _is_resting(kernel):
        return None
    from inward_share._fetching import from_store
    from inward_share._store import Store

    with _noting_failure(kernel):
        store = Store(kernel)
        if kernel.settings("share", Settings).push:
            store.prepare()
        return from_store(store, request)


def offer(artifact: Artifact, request: BuildRequest) -> str | None:
    kernel = request.context.kernel
    settings = kernel.settings("share", Settings)
    if not (settings.url and settings.push) or _is_resting(kernel):
        return None
    from inward_share._pushing import first_notice, push
    from inward_share._store import Store

    with _noting_failure(kernel):
        request.progress("Pushing")
        store = Store(kernel)
        # By force, since a copy that is there must be damaged, or it would have been fetched.
        push(kernel, store, artifact, request.content_key, force=True)
    return first_notice(kernel, store)


def check(maker: str, context: inward.Context) -> None:
    from inward_models import check_signer

    try:
        check_signer(context.kernel, maker)
    except inward.InwardError as error:
        error.message = f"The artifact was fetched. {error.message}"
        raise


def has_failed(kernel: inward.Kernel) -> bool:
    return kernel in _failed_at


def _is_resting(kernel: inward.Kernel) -> bool:
    """After a failure the store is left alone, or each part of a collection would wait for it."""
    return kernel in _failed_at and time.monotonic() - _failed_at[kernel] < _REST_SECONDS


@contextmanager
def _noting_failure(kernel: inward.Kernel) -> Iterator[None]:
    try:
        yield
    except inward.InwardError as error:
        if error.code == "E_SHARE_STORE":
            _failed_at[kernel] = time.monotonic()
        raise
