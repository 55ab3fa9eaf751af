"""Gets a request's adapter from the store."""

from pathlib import Path
from tempfile import TemporaryDirectory

import inward
from inward.internalize import BuildRequest, Fetched
from inward.storage import explaining_os_errors
from inward_models import check_signer
from inward_share._artifacts import hand_over
from inward_share._parcels import Incoming, ParcelError
from inward_share._store import Store, Stored, StoreError


def from_store(store: Store, request: BuildRequest) -> Fetched | None:
    """Gives `None` if the store has nothing of the text, and raises if nothing of it will do."""
    related = store.related(request.content_key)
    refusals = []
    for stored in (s for s in related if s.key == request.content_key):
        try:
            check_signer(request.context.kernel, stored.signer)  # before a byte of it is read
            return _download(store, stored, request)
        except StoreError:
            raise
        except inward.InwardError as error:
            refusals.append(error)
    if refusals:
        first = min(refusals, key=lambda error: error.code == "E_UNTRUSTED")
        first.message = f"{store.name} has a copy. {first.message}"
        raise first
    if related:
        raise inward.InwardError(
            f"{store.name} has this text only from another build of the engine, another version "
            "of the profile, or other parameters.",
            recovery="Give every node the same ones.",
            code="E_OTHER_BUILD",
        )
    return None


@explaining_os_errors("fetch it")
def _download(store: Store, stored: Stored, request: BuildRequest) -> Fetched:
    with store.open(stored) as stream:
        parcel = Incoming(request.context.kernel, stream)
        if [entry.key for entry in parcel.label.artifacts] != [stored.key]:
            raise ParcelError("it is the parcel of something else")
        with TemporaryDirectory(dir=request.scratch) as folder:
            parcel.unpack(Path(folder), request.progress, "Fetching")
            return hand_over(Path(folder), parcel.label.artifacts[0], parcel.signer, request)
