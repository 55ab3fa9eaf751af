"""Resolves a Hugging Face id: from the cache if it is whole there, else by a download.

`ORG/REPO` is a safetensors model, and `ORG/REPO:Q4_K_M` one GGUF file of a repository.
"""

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from glob import escape
from pathlib import Path
from typing import Any, NoReturn

from huggingface_hub import errors, list_repo_files, snapshot_download
from huggingface_hub.utils.tqdm import tqdm

import inward
from inward.internalize import ModelError
from inward_models._folders import BEHAVIOUR_PATTERNS, first_parts, parts_of, tag_of, tagged
from inward_models._stores import locate_cached
from inward_models._using import adopt_fetched, resolve_cached

_HUB_ID = re.compile(r"(\w[\w.-]*/\w[\w.-]*)(?::(\w[\w.-]*))?", re.ASCII)
# They say how sentence-transformers uses a model. They are no part of its id.
_FOR_EMBEDDING = (
    "modules.json",
    "config_sentence_transformers.json",
    "[0-9]_*/config.json",
    "[0-9]_Dense/model.safetensors",
)


def resolve(name: str, context: inward.Context, progress: inward.Progress) -> inward.Model | None:
    if not (match := _HUB_ID.fullmatch(name)):
        return None
    repository, tag = match.groups()
    if tag and _is_cached(name):
        return resolve_cached(name, context, progress)
    with suppress(_NoSuchRepositoryError):
        path = _gguf(repository, tag, progress) if tag else _safetensors(repository, progress)
        if path:
            return adopt_fetched(context.kernel, path, name=name, progress=progress)
    return None


class _NoSuchRepositoryError(Exception):
    """Another resolver may know the name."""


def _is_cached(name: str) -> bool:
    try:
        return locate_cached(name) is not None
    except ModelError:  # a part of it is missing
        return False


def _safetensors(repository: str, progress: inward.Progress) -> Path | None:
    needed = ["model*.safetensors", *BEHAVIOUR_PATTERNS]
    fetch = partial(
        snapshot_download,
        repository,
        ignore_patterns=["[!a0-9]*/*"],  # of the subfolders, only templates and numbered modules
    )
    with suppress(OSError, ValueError):
        cached = Path(fetch(allow_patterns=needed, local_files_only=True))
        if any(cached.glob("*.gguf")):
            return None  # the cache's own resolver takes that
        if any(cached.glob("model*.safetensors")):
            return cached
    with _downloading(repository, progress):
        bar = _reporting_bar(f"Downloading {repository}", progress)
        folder = Path(fetch(allow_patterns=[*needed, *_FOR_EMBEDDING], tqdm_class=bar))
        if not any(folder.glob("model*.safetensors")):
            _refuse_without_tag(repository, list_repo_files(repository), "has no safetensors")
    return folder


def _gguf(repository: str, tag: str, progress: inward.Progress) -> Path:
    name = f"{repository}:{tag}"
    with _downloading(name, progress):
        files = list_repo_files(repository)
        first, *others = tagged(files, tag) or _refuse_without_tag(
            repository, files, f"has no GGUF file for {tag}"
        )
        if others:
            raise ModelError(
                f"{name} fits several files: {', '.join([first, *others])}.",
                recovery="Put more of the file's name after the colon.",
                code="E_UNKNOWN_MODEL",
            )
        folder = snapshot_download(
            repository,
            allow_patterns=list(map(escape, parts_of(first))),
            tqdm_class=_reporting_bar(f"Downloading {name}", progress),
        )
    return Path(folder, first)


def _refuse_without_tag(repository: str, files: list[str], problem: str) -> NoReturn:
    tags = sorted({tag_of(first) for first in first_parts(files)})
    raise ModelError(
        f"{repository} {problem}.",
        recovery=f"Name one of its GGUF files, as in {repository}:{tags[0]}. It has "
        f"{', '.join(tags)}."
        if tags
        else "Name a repository with safetensors, or one with GGUF files as ORG/REPO:Q4_K_M.",
        code="E_UNKNOWN_MODEL",
    )


@contextmanager
def _downloading(name: str, progress: inward.Progress) -> Iterator[None]:
    progress(f"Looking for {name}")
    try:
        yield
    except inward.InwardError:
        raise
    except Exception as error:  # the client passes on its HTTP library's errors too
        is_gated = isinstance(error, errors.GatedRepoError)
        if isinstance(error, errors.RepositoryNotFoundError) and not is_gated:
            raise _NoSuchRepositoryError from error
        raise ModelError(
            f"{name} is no folder here, and cannot be downloaded from Hugging Face: "
            + " ".join(str(error).split()),
            recovery="Check the name, the network and the free disk space. A gated model needs "
            "`hf auth login`.",
            code="E_DOWNLOAD",
        ) from error


def _reporting_bar(label: str, progress: inward.Progress) -> type[tqdm]:
    """The client reports only to tqdm. It has several bars for bytes; the furthest counts."""
    furthest = 0

    class Bar(tqdm):
        def __init__(self, *args: Any, **options: Any) -> None:
            super().__init__(*args, **options | {"file": io.StringIO(), "disable": False})  # type: ignore[no-untyped-call]

        def close(self) -> None:
            """tqdm would report once more from its finalizer, where nothing may raise."""

        def refresh(self, *_args: Any, **_options: Any) -> None:
            """Without tqdm's lock, which would stay taken if `progress` raised."""
            nonlocal furthest
            if self.unit == "B" and self.total:
                furthest = max(furthest, int(self.n))
                progress(label, furthest, int(self.total), unit="bytes")

    return Bar
