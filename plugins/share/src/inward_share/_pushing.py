"""Puts artifacts in the store."""

from attrs import frozen
from blake3 import blake3

import inward
from inward.internalize import Artifact
from inward.storage import locked, write_file
from inward_share._artifacts import describe
from inward_share._parcels import Label, wrap
from inward_share._store import Store


@frozen(kw_only=True)
class Pushed:
    """`uploaded` is false if this signer's copy was there already."""

    artifact_id: str
    key: str
    signer: str
    size_bytes: int
    uploaded: bool


def push(
    kernel: inward.Kernel,
    store: Store,
    artifact: Artifact,
    key: str,
    *,
    force: bool,
) -> Pushed:
    entry, files = describe(artifact, key)
    signer, size, chunks = wrap(kernel, Label(artifacts=(entry,)), files)
    store.prepare()
    # Only this home writes this object, and not every store bears two uploads of one at once.
    with locked(kernel.home / "share" / f"{key}.lock"):
        there = {(stored.key, stored.signer, stored.size_bytes) for stored in store.related(key)}
        if uploads := force or (key, signer, size) not in there:
            store.put(key, signer, chunks)
    return Pushed(
        artifact_id=artifact.id, key=key, signer=signer, size_bytes=size, uploaded=uploads
    )


def first_notice(kernel: inward.Kernel, store: Store) -> str | None:
    """What the user is told at this home's first push to a store."""
    mark = kernel.home / "share" / "told" / blake3(store.name.encode(errors="replace")).hexdigest(8)
    if mark.exists():
        return None
    write_file(mark, b"")
    return (
        "An adapter holds its document's text, so whoever can read "
        f"{store.name} can read the documents that are pushed there."
    )
