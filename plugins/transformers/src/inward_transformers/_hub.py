"""Resolves a Hugging Face id: from the cache if it is whole there, else by a download."""

import io
import re
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from huggingface_hub import errors, snapshot_download
from huggingface_hub.utils.tqdm import tqdm

import inward
from inward.internalize import ModelError
from inward_models import BEHAVIOUR_PATTERNS, adopt_fetched

_HUB_ID = re.compile(r"\w[\w.-]*/\w[\w.-]*", re.ASCII)


def resolve(name: str, context: inward.Context, progress: inward.Progress) -> inward.Model | None:
    if not _HUB_ID.fullmatch(name):
        return None
    fetch = partial(
        snapshot_download,
        name,
        allow_patterns=["model*.safetensors", *BEHAVIOUR_PATTERNS],
        ignore_patterns=["[!a]*/*"],  # of the subfolders, only additional_chat_templates
    )
    cached = None
    with suppress(OSError, ValueError):
        cached = Path(fetch(local_files_only=True))
    if cached and any(cached.glob("*.gguf")):
        return None  # there is nothing in such a repository for transformers
    if cached and any(cached.glob("model*.safetensors")):
        return adopt_fetched(context.kernel, cached, name=name, progress=progress)
    progress(f"Looking for {name}")
    try:
        folder = fetch(tqdm_class=_reporting_bar(f"Downloading {name}", progress))
    except Exception as error:  # the client passes on its HTTP library's errors too
        is_gated = isinstance(error, errors.GatedRepoError)
        if isinstance(error, errors.RepositoryNotFoundError) and not is_gated:
            return None
        raise ModelError(
            f"{name} is no folder here, and cannot be downloaded from Hugging Face: "
            + " ".join(str(error).split()),
            recovery="Check the name and the network. A gated model needs `hf auth login`.",
            code="E_DOWNLOAD",
        ) from error
    return adopt_fetched(context.kernel, Path(folder), name=name, progress=progress)


def _reporting_bar(label: str, progress: inward.Progress) -> type[tqdm]:
    """The client reports only to tqdm. It has several bars for bytes; the furthest counts."""
    furthest = 0

    class Bar(tqdm):
        def __init__(self, *args: Any, **options: Any) -> None:
            super().__init__(*args, **options | {"file": io.StringIO(), "disable": False})  # type: ignore[no-untyped-call]

        def display(self, *_args: Any, **_options: Any) -> None:
            nonlocal furthest
            if self.unit == "B" and self.total:
                furthest = max(furthest, int(self.n))
                progress(label, furthest, int(self.total), unit="bytes")

    return Bar
