"""An artifact with its source, or a built collection, as one file."""

import os
import shutil
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from attrs import frozen

import inward
from inward import internalize
from inward.documents import Document
from inward.internalize import Artifact, BuildRequest, Fetched
from inward.storage import explaining_os_errors, make_folder, open_private
from inward_ask import Recipe, collections
from inward_ask.collections import Collection
from inward_share._artifacts import describe, hand_over
from inward_share._imports import documents_folder, importing, remember
from inward_share._parcels import Entry, Incoming, Label, ParcelError, check_inside, wrap

_DOCUMENTS = "documents"


@frozen(kw_only=True)
class Exported:
    path: Path
    signer: str
    artifacts: int
    size_bytes: int


@frozen(kw_only=True)
class Imported:
    """`path` is the document, or the folder of the collection's. `unused` adapters did not fit."""

    signer: str
    path: Path
    collection: str | None
    artifact_ids: list[str]
    unused: int


@explaining_os_errors("export it")
def export(
    kernel: inward.Kernel, artifacts: Sequence[Artifact], collection: Collection | None, path: Path
) -> Exported:
    """Without a `collection`, there is one artifact. The file appears whole or not at all."""
    described = [describe(a, internalize.content_key(kernel, a)) for a in artifacts]
    with TemporaryDirectory(prefix=".inward-", dir=path.parent) as scratch:
        if collection:
            documents, source = collections.pack(kernel, collection, Path(scratch)), None
        else:
            file = Path(artifacts[0].manifest.source_path)
            documents, source = {file.name: file}, file.name
        label = Label(
            artifacts=tuple(entry for entry, _ in described),
            source=source,
            collection=collection.name if collection else None,
        )
        files = {f"{_DOCUMENTS}/{name}": file for name, file in documents.items()}
        files |= {name: file for _, own in described for name, file in own.items()}
        signer, size, chunks = wrap(kernel, label, files)
        with open_private(draft := Path(scratch, "parcel"), "xb") as target:
            target.writelines(chunks)
        draft.replace(path)
    return Exported(path=path, signer=signer, artifacts=len(described), size_bytes=size)


@explaining_os_errors("import it")
def import_file(
    kernel: inward.Kernel,
    path: Path,
    *,
    into: Path | None,
    name: str | None,
    model: str | None,
    progress: inward.Progress,
) -> Imported:
    """Its documents go `into` a new folder, by default in the home."""
    with path.open("rb") as stream:
        parcel = Incoming(kernel, stream)
        label = parcel.label
        if not label.artifacts or not (label.source or label.collection):
            raise ParcelError("it is an object of a store, and has no document")
        check_inside(label.source or "-")
        recipe = _recipe(kernel, label.artifacts[0], model, progress)
        own = documents_folder(kernel) / os.urandom(6).hex()
        folder = _new_folder(into or own)
        with importing(own) as scratch:
            parcel.unpack(scratch, progress, "Unpacking")
            try:
                make_folder(folder)
                for unpacked in (scratch / _DOCUMENTS).iterdir():
                    shutil.move(unpacked, folder)
                return _Importer(kernel, parcel, scratch, recipe, progress).take(folder, name)
            except BaseException:
                shutil.rmtree(folder, ignore_errors=True)
                raise


def _recipe(
    kernel: inward.Kernel, entry: Entry, model: str | None, progress: inward.Progress
) -> Recipe:
    profile = internalize.find_profile(kernel, entry.profile)
    try:
        resolved = internalize.model_for(kernel, profile, model or entry.model, progress=progress)
    except internalize.ModelError as error:
        error.recovery = (
            f"If you have that model under another name, give --model. {error.recovery}"
        )
        raise
    return Recipe(profile, resolved, entry.params)


def _new_folder(folder: Path) -> Path:
    if os.path.lexists(folder) and any(folder.iterdir()):
        raise inward.InwardError(
            f"{folder} is not empty.", recovery="Name a new folder.", code="E_EXISTS"
        )
    return folder.absolute()


class _Importer:
    """The supplier of a parcel's adapters."""

    def __init__(
        self,
        kernel: inward.Kernel,
        parcel: Incoming,
        unpacked: Path,
        recipe: Recipe,
        progress: inward.Progress,
    ) -> None:
        self._kernel, self._parcel, self._unpacked = kernel, parcel, unpacked
        self._recipe, self._progress = recipe, progress
        self._entries = {entry.key: entry for entry in parcel.label.artifacts}

    def take(self, folder: Path, name: str | None) -> Imported:
        kernel, label, collection = self._kernel, self._parcel.label, None
        if label.source:
            folder /= label.source
            documents = iter([Document(kernel, folder, encoding=label.artifacts[0].encoding)])
        else:
            name = name or str(label.collection)
            collection = collections.unpack(
                kernel, folder, name, self._recipe, progress=self._progress
            )
            documents = collections.part_documents(kernel, collection, progress=self._progress)
        try:
            if not (ids := [found for found in map(self._artifact_of, documents) if found]):
                raise inward.InwardError(
                    "It was made with another model, engine or version of the profile.",
                    recovery="Use the same ones on both nodes.",
                    code="E_OTHER_BUILD",
                )
        except BaseException:
            if collection:
                collections.remove(kernel, collection.name)
            raise
        return Imported(
            signer=self._parcel.signer,
            path=folder,
            collection=collection.name if collection else None,
            artifact_ids=ids,
            unused=max(len(self._entries) - len(ids), 0),
        )

    def _artifact_of(self, document: Document) -> str | None:
        kernel, recipe, first = self._kernel, self._recipe, self._parcel.label.artifacts[0]
        try:
            made = internalize.create(
                kernel,
                document,
                model=recipe.model,
                profile=recipe.profile.name,
                params=recipe.params,
                ttl=first.ttl_seconds,
                scopes=first.scopes,
                permitted_tools=first.permitted_tools,
                suppliers=[inward.Supplier("share", self._fetch)],
                may_build=False,
            )
        except internalize.NotFetchedError as error:
            if error.warnings:
                raise
            return None
        if made.fetched:
            remember(kernel, made.manifest.provenance[-1].inputs_hash, made.artifact_id)
        return made.artifact_id

    def _fetch(self, request: BuildRequest) -> Fetched | None:
        entry = self._entries.get(request.content_key)
        return hand_over(self._unpacked, entry, self._parcel.signer, request) if entry else None
