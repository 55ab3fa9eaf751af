"""Brings a model into the registry: by hashing it here, or on another node's signature."""

import os
from contextlib import suppress
from pathlib import Path

from attrs import evolve

import inward
from inward.capabilities import external_mount, is_mounted
from inward.internalize import ModelError
from inward.storage import DamagedRecordError, explaining_os_errors
from inward_models import _registry as registry
from inward_models._checking import Checker, ModelReport
from inward_models._folders import Location, locate_path
from inward_models._hashing import Digest, hash_files
from inward_models._headers import check_weights
from inward_models._manifest import Export, Manifest, ModelFile
from inward_models._names import NAMES, lies_in_cache
from inward_models._registry import Drive, Entry
from inward_models._stores import OLLAMA, locate, locate_cached
from inward_models._trust import is_authentic, sign

_LFS_POINTER = b"version https://git-lfs"


@explaining_os_errors("adopt the model")
def adopt(
    kernel: inward.Kernel,
    what: str | os.PathLike[str],
    *,
    name: str | None = None,
    redistributable: bool | None = None,
    progress: inward.Progress = inward.no_progress,
) -> ModelReport:
    """Hash and sign a folder, a GGUF file, a cached Hugging Face id or `ollama:NAME:TAG`.

    Nothing is copied, and no network is used. The same model keeps its mark unless one is given.
    Raises `InwardError` if the model is not there, or its files are not whole.
    """
    what = os.fspath(what)
    if not (location := locate(what) or locate_cached(NAMES.get(what, what))):
        raise ModelError(
            f"{what!r:.200} is no folder or file, and no model in the Hugging Face cache.",
            recovery="See `inward models discover`. Adoption downloads nothing.",
            code="E_UNKNOWN_MODEL",
        )
    location = location._replace(name=location.name if name is None else name)
    entry = attest(kernel, location, progress, redistributable=redistributable)
    return Checker(kernel).check(register(kernel, entry), "stat")


def export(kernel: inward.Kernel, name: str) -> Export:
    """A model's signed manifest. It names no folder of this node.

    Raises `ModelError` if no model has that name.
    """
    signed = registry.find(kernel, name).signed
    return evolve(signed, name=Path(signed.name).name) if os.path.isabs(signed.name) else signed


@explaining_os_errors("import the model")
def import_model(
    kernel: inward.Kernel,
    signed: Export,
    root: str | os.PathLike[str],
    *,
    name: str | None = None,
    progress: inward.Progress = inward.no_progress,
) -> ModelReport:
    """Register another node's manifest for the files under `root`, and hash those that are there.

    For a GGUF model, `root` may be the file itself.
    """
    if not is_authentic(signed):
        raise ModelError(
            "The manifest does not match its signature: it was changed after it was signed.",
            recovery="Export it again.",
            code="E_BAD_SIGNATURE",
        )
    folder = Path(os.path.realpath(os.path.expanduser(root)))
    if folder.is_file():
        location = locate_path(Path(root))
        folder, signed = location.root, evolve(signed, stored_as=_stored_as(location))
    elif not folder.is_dir():
        raise ModelError(
            f"There is no folder {folder}.", recovery="Name the folder for the model's files."
        )
    elif signed.manifest.format != "gguf":
        signed = evolve(signed, stored_as={})  # its loader goes by the signed names
    elif signed.stored_as and (folder / "blobs").is_dir() and (folder / "manifests").is_dir():
        folder = Path(os.path.realpath(folder / "blobs"))  # an Ollama store
    signed = evolve(signed, name=registry.check_name(signed.name if name is None else name))
    entry, former = _entry(kernel, signed, folder), _former(kernel, signed.name)
    if (
        former
        and former.root != folder
        and Checker(kernel).check(entry, "full", progress).bad_files
    ):
        raise ModelError(
            f"{signed.name} is adopted in {former.root}, and {folder} lacks its right files.",
            recovery="Check --root; or import it under another --name.",
            code="E_NAME_TAKEN",
        )
    return Checker(kernel).check(register(kernel, entry), "full", progress)


def attest(
    kernel: inward.Kernel,
    location: Location,
    progress: inward.Progress,
    *,
    redistributable: bool | None = None,
) -> Entry:
    """Hash and sign what was located."""
    name = registry.check_name(location.name)
    paths = {path: location.root / file.stored_as for path, file in sorted(location.files.items())}
    promised = {paths[path]: file.sha256 for path, file in location.files.items() if file.sha256}
    digests = hash_files(paths.values(), f"Hashing {name}", progress, sha256=promised)
    for path, digest in digests.items():
        _check_download(path, digest, promised.get(path))
    for file in location.files.values():
        if file.role == "weights":
            check_weights(location.root / file.stored_as, location.format)
    files = tuple(
        ModelFile(
            path=path,
            size=digests[real].stamp.size,
            role=location.files[path].role,
            blake3=digests[real].blake3,
        )
        for path, real in paths.items()
    )
    manifest = Manifest(format=location.format, files=files)
    if redistributable is None:
        former = _former(kernel, name)
        redistributable = bool(
            former and former.signed.manifest == manifest and former.signed.redistributable
        )
    signer, signature = sign(kernel, manifest, redistributable=redistributable)
    signed = Export(
        name=name,
        manifest=manifest,
        redistributable=redistributable,
        signer=signer,
        signature=signature,
        stored_as=_stored_as(location),
    )
    verified = {path: digests[real].stamp for path, real in paths.items()}
    return evolve(_entry(kernel, signed, location.root), verified=verified)


def register(kernel: inward.Kernel, entry: Entry) -> Entry:
    """Save an entry. It replaces one of its name only if that is the same model or place."""
    with registry.exclusive(kernel):
        former = _former(kernel, entry.name)
        if former and not former.automatic and not _is_twin(former, entry):
            raise ModelError(
                f"The name {entry.name!r} belongs to another model, in {former.root}.",
                recovery="Choose another with --name, or forget that model first.",
                code="E_NAME_TAKEN",
            )
        # One that was adopted by being used gives way to the name that its owner chose.
        superseded = [
            other
            for other in registry.good_entries(kernel)
            if other.automatic and other.name != entry.name and other.place == entry.place
        ]
        hidden = any(other.hidden for other in (former, *superseded) if other)
        registry.settle_default(kernel)
        entry = registry.save(kernel, evolve(entry, hidden=hidden))
        for other in superseded:
            registry.delete(kernel, other)
    return entry


def _former(kernel: inward.Kernel, name: str) -> Entry | None:
    """A damaged entry may be replaced."""
    with suppress(DamagedRecordError):
        return registry.entry_named(kernel, name)
    return None


def _is_twin(former: Entry, entry: Entry) -> bool:
    is_same_folder = former.root == entry.root and entry.signed.manifest.format != "gguf"
    is_store_name = entry.name.startswith(OLLAMA) or lies_in_cache(entry.name, entry.root)
    is_same_model = former.signed.manifest == entry.signed.manifest
    return is_same_model or is_same_folder or is_store_name or former.place == entry.place


def _entry(kernel: inward.Kernel, signed: Export, root: Path) -> Entry:
    mount = external_mount(kernel, root)
    drive = Drive(mount, is_mounted(mount)) if mount else None
    return Entry(signed=signed, root=root, drive=drive, adopted_at=kernel.now())


def _stored_as(location: Location) -> dict[str, str]:
    return {path: file.stored_as for path, file in location.files.items() if path != file.stored_as}


def _check_download(path: Path, digest: Digest, promised: str | None) -> None:
    if not digest.steady:
        raise ModelError(
            f"{path} changed while it was hashed.",
            recovery="Try again once nothing writes to it.",
            code="E_MODEL_CHANGED",
        )
    if promised and digest.sha256 != promised:
        problem = f"has the SHA-256 {digest.sha256}, but its store names it {promised}"
    elif digest.stamp.size < 1024 and path.read_bytes().startswith(_LFS_POINTER):
        problem = "is only a Git LFS pointer"
    else:
        return
    raise ModelError(
        f"{path} {problem}.", recovery="Delete it, and download it again.", code="E_BAD_DOWNLOAD"
    )
