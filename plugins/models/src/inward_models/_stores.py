"""The Hugging Face cache and the Ollama store, read from disk with no client and no network."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Literal

from attrs import field, frozen
from attrs.validators import matches_re

import inward
from inward.internalize import ModelError
from inward.storage import explaining_os_errors, read_record
from inward_models._folders import (
    GGUF_NAME,
    FoundFile,
    Location,
    first_parts,
    found_file,
    locate_path,
    names_in,
    tagged,
    weights_among,
)
from inward_models._manifest import HASH, Role
from inward_models._names import repository_folder
from inward_models._registry import good_entries

OLLAMA = "ollama:"
_HUB_ID = re.compile(r"(\w[\w.-]*/)?\w[\w.-]*", re.ASCII)
_OLLAMA_DEFAULTS = ("registry.ollama.ai", "library")
_OLLAMA_SERVICE = Path("/usr/share/ollama/.ollama/models")
_OLLAMA_LAYERS: dict[str, tuple[str, Role]] = {
    "model": (f"{GGUF_NAME}.gguf", "weights"),
    "projector": ("projector.gguf", "weights"),
    "adapter": ("adapter.gguf", "weights"),
    "template": ("template", "template"),
    "system": ("system", "template"),
    "messages": ("messages.json", "template"),
    "params": ("params.json", "config"),
}
_PULL_AGAIN = "Pull or create the model again with Ollama."


@frozen(kw_only=True)
class Discovery:
    """A model that `adopt` would take by this `name`, unless there is a `problem`."""

    name: str
    source: Literal["huggingface", "ollama"]
    format: str | None = None
    size_bytes: int | None = None
    adopted_as: str | None = None
    problem: str | None = None


@frozen
class _Layer:
    mediaType: str  # noqa: N815 - Ollama's spelling
    digest: str = field(validator=matches_re(f"sha256:{HASH}"))


@frozen
class _OllamaManifest:
    layers: list[_Layer] | None = None


def discover(kernel: inward.Kernel) -> list[Discovery]:
    """The models in both stores. One that is incomplete or unreadable hides no other."""
    adopted = {entry.place: entry.name for entry in good_entries(kernel)}

    def describe(name: str) -> Discovery:
        source: Literal["huggingface", "ollama"]
        source = "ollama" if name.startswith(OLLAMA) else "huggingface"
        try:
            with explaining_os_errors(f"read {name}"):
                found = (
                    locate(name)
                    if source == "ollama" or os.path.isabs(name)
                    else locate_cached(name)
                )
                if not found:
                    raise ModelError("It is gone.", recovery="")
                size = sum(path.stat().st_size for path in found.place)
        except inward.InwardError as error:
            return Discovery(name=name, source=source, problem=error.message)
        return Discovery(
            name=name,
            source=source,
            format=found.format,
            size_bytes=size,
            adopted_as=adopted.get(found.place),
        )

    return [describe(name) for name in (*_hub_names(), *_ollama_manifests())]


def locate(what: str) -> Location | None:
    """A path or an Ollama model, or `None` if `what` is neither."""
    if what.startswith(OLLAMA):
        return _locate_ollama(what.removeprefix(OLLAMA))
    path = os.path.expanduser(what)
    return locate_path(Path(path)) if os.path.exists(path) else None


def locate_cached(hub_id: str) -> Location | None:
    """The cached snapshot of a Hugging Face id, or with `:TAG` its GGUF file, if there is one."""
    repository, _, tag = hub_id.partition(":")
    if not (path := _snapshot(repository)):
        return None
    if tag:
        files = tagged((file.relative_to(path).as_posix() for file in path.rglob("*")), tag)
        if len(files) != 1:
            return None
        path /= files[0]
    return locate_path(path)._replace(name=hub_id)


def _hub_cache() -> Path:
    """Where the Hugging Face client looks, in its own order."""
    get = os.environ.get
    hub_home = get("HF_HOME") or os.path.join(get("XDG_CACHE_HOME") or "~/.cache", "huggingface")
    cache = get("HF_HUB_CACHE") or get("HUGGINGFACE_HUB_CACHE") or os.path.join(hub_home, "hub")
    return Path(os.path.expandvars(os.path.expanduser(cache)))


def _snapshot(hub_id: str) -> Path | None:
    """That of the main branch, or else the newest, as after a download by commit."""
    if not _HUB_ID.fullmatch(hub_id):
        return None
    repository = _hub_cache() / repository_folder(hub_id)
    with suppress(OSError, ValueError):
        snapshots = {path.name: path for path in repository.glob("snapshots/[!.]*/")}
        main = repository / "refs" / "main"
        current = snapshots.get(main.read_text().strip()) if main.is_file() else None
        return current or max(snapshots.values(), key=os.path.getmtime)
    return None


def _hub_names() -> Iterator[str]:
    for repository in sorted(_hub_cache().glob("models--*")):
        hub_id = repository.name.removeprefix("models--").replace("--", "/", 1)
        with suppress(OSError):
            if (snapshot := _snapshot(hub_id)) and (weights := weights_among(names_in(snapshot))):
                choices = first_parts(weights[1]) if weights[0] == "gguf" else []
                yield from (str(snapshot / n) for n in choices) if len(choices) > 1 else [hub_id]


def _ollama_stores() -> list[Path]:
    """The user's own store, then that of the system's service."""
    if chosen := os.environ.get("OLLAMA_MODELS"):
        return [Path(os.path.expanduser(chosen))]
    return [Path(os.path.expanduser("~/.ollama/models")), _OLLAMA_SERVICE]


def _ollama_manifests() -> dict[str, Path]:
    """Each model's manifest, by the shortest name that Ollama takes for it."""
    found: dict[str, Path] = {}
    for store in _ollama_stores():
        with suppress(OSError):
            for path in sorted(store.glob("manifests/*/*/*/[!.]*")):
                *parts, tag = path.parts[-4:]
                found.setdefault(_short_name(parts, tag), path)
    return found


def _short_name(parts: list[str], tag: str) -> str:
    for default in _OLLAMA_DEFAULTS:
        if parts[0] != default:
            break
        parts = parts[1:]
    return f"{OLLAMA}{'/'.join(parts)}:{tag}"


def _locate_ollama(wanted: str) -> Location:
    *above, last = wanted.split("/")
    model, _, tag = last.partition(":")
    parts = [*_OLLAMA_DEFAULTS[: max(0, 2 - len(above))], *above, model]
    key = _short_name(parts, tag or "latest").lower()  # Ollama's names ignore letter case
    fitting = (pair for pair in _ollama_manifests().items() if pair[0].lower() == key)
    if not (found := next(fitting, None)):
        raise ModelError(
            f"There is no model {wanted!r} in Ollama's store, {_ollama_stores()[0]}.",
            recovery="See `inward models discover`, and check OLLAMA_MODELS.",
            code="E_UNKNOWN_MODEL",
        )
    name, path = found
    layers = read_record(path, _OllamaManifest, recovery=_PULL_AGAIN).layers
    root, files = Path(os.path.realpath(path.parents[4] / "blobs")), dict[str, FoundFile]()
    for layer in layers or ():
        if known := _OLLAMA_LAYERS.get(layer.mediaType.rpartition(".")[2]):
            label = f"{len(files)}-{known[0]}" if known[0] in files else known[0]
            files[label] = found_file(root, layer.digest.replace(":", "-"), known[1])._replace(
                sha256=layer.digest.removeprefix("sha256:")
            )
    if f"{GGUF_NAME}.gguf" not in files:
        raise ModelError(
            f"{name} has no GGUF weights on this machine.", recovery="Choose a local GGUF model."
        )
    return Location(name, root, "gguf", files)
