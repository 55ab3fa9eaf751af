"""A model's id: the BLAKE3 of the list of its files and their hashes."""

from fnmatch import fnmatchcase
from pathlib import Path

from blake3 import blake3

import inward
from inward.internalize import ModelError
from inward.storage import blake3_file, canonical_json

BEHAVIOUR_PATTERNS = (
    "config.json",
    "generation_config.json",
    "adapter_config.json",
    "*.safetensors.index.json",
    "tokenizer*",
    "*.model",
    "*.tiktoken",
    "vocab.*",
    "merges.txt",
    "special_tokens_map.json",
    "added_tokens.json",
    "chat_template.*",
)
"""The files beside the weights that change what a model does."""


def identify(folder: Path, name: str, progress: inward.Progress) -> inward.Model:
    """Hash a model where it lies."""
    files = sorted(
        path
        for path in folder.iterdir()
        if any(fnmatchcase(path.name, p) for p in ("[!.]*.safetensors", *BEHAVIOUR_PATTERNS))
    )
    if not any(path.suffix == ".safetensors" for path in files):
        raise ModelError(
            f"{folder} holds no safetensors weights.",
            recovery="Name a folder that holds a model. Pickled weights are never loaded.",
        )
    progress("Verifying the model")
    listing = [{"path": path.name, "blake3": blake3_file(path)} for path in files]
    model_id = blake3(canonical_json(listing)).hexdigest()
    return inward.Model(name, id=model_id, format="safetensors", path=folder, files=tuple(files))


def resolve(name: str, _context: inward.Context, progress: inward.Progress) -> inward.Model | None:
    """A folder, by its resolved path, so that its artifacts work from anywhere."""
    folder = Path(name).expanduser().resolve()
    return identify(folder, str(folder), progress) if folder.is_dir() else None
