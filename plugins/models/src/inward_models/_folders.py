"""Finds the files of a model in a folder, or beside a GGUF file. No content is read."""

import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from fnmatch import fnmatchcase
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from inward.internalize import ModelError
from inward.storage import read_small_file
from inward_models._manifest import HASH, Role, check_relative

_ROLES: dict[Role, tuple[str, ...]] = {
    "config": (
        "config.json",
        "generation_config.json",
        "adapter_config.json",
        "*processor_config.json",
        "*.safetensors.index.json",
    ),
    "tokenizer": (
        "tokenizer*",
        "*.model",
        "*.tiktoken",
        "vocab.*",
        "merges.txt",
        "special_tokens_map.json",
        "added_tokens.json",
    ),
    "template": ("chat_template.*", "*.jinja"),
}
BEHAVIOUR_PATTERNS = tuple(pattern for patterns in _ROLES.values() for pattern in patterns)
"""The files beside the weights that change what a model does."""

# The first format that a folder has is the model; the others are copies of it.
_WEIGHTS = {
    "safetensors": "*.safetensors",
    "gguf": "*.gguf",
    "pickle": "pytorch_model*.bin",
    "onnx": "*.onnx",
}
_INDEXES = {"safetensors": "*.safetensors.index.json", "pickle": "pytorch_model.bin.index.json"}
_UNFINISHED = (".incomplete", ".partial", "-partial", ".part", ".crdownload", ".tmp", ".lock", "~")
_TEMPLATES = "additional_chat_templates"
_SHARD = re.compile(r"(.*)-(\d{5})-of-(\d{5})(\.\w+)")
_TAG = re.compile(r"(?:^|[-._])((?:UD-)?(?:I?Q|TQ|B?F|FP|MXFP)\d\w*)$", re.IGNORECASE)
GGUF_NAME = "model"


class FoundFile(NamedTuple):
    """`stored_as` is relative to the root. `sha256` is what the file's store says that it has."""

    stored_as: str
    role: Role
    sha256: str | None = None


class Location(NamedTuple):
    """A model on disk, with its files under the names that the manifest will give them."""

    name: str
    root: Path
    format: str
    files: Mapping[str, FoundFile]

    @property
    def place(self) -> frozenset[Path]:
        """Where its files lie."""
        return frozenset(self.root / file.stored_as for file in self.files.values())


def locate_path(path: Path) -> Location:
    """The model in a folder, or in a GGUF file and the other parts of its split."""
    if path.is_dir():
        return _locate_folder(Path(os.path.realpath(path)))
    # In a Hugging Face snapshot the link is the file's name; elsewhere it only points the way.
    beside = Path(os.path.realpath(path.parent))
    path = beside / path.name if hub_cache_of(beside) else Path(os.path.realpath(path))
    if path.suffix.lower() != ".gguf" and not _starts_as_gguf(path):
        raise ModelError(
            f"{path} is not a GGUF file.", recovery="Name a GGUF file, or the model's whole folder."
        )
    return _locate_gguf(path.parent, path.name)


@lru_cache  # each request asks it for each file
def hub_cache_of(root: Path) -> Path | None:
    """The Hugging Face cache that a folder lies in, as a snapshot or a part of one."""
    for folder in root.parents:
        if folder.name == "snapshots" and folder.parent.name.startswith("models--"):
            return folder.parents[1]
    return None


def escapes(root: Path, stored_as: str) -> bool:
    """Whether links lead out of the root, or for a snapshot out of its cache."""
    path = os.path.join(root, stored_as)
    if "/" not in stored_as and not os.path.islink(path):
        return False
    bound = os.path.join(hub_cache_of(root) or root, "")
    return not os.path.join(os.path.realpath(path), "").startswith(bound)


def role_of(name: str) -> Role | None:
    """The role of a file beside the weights, if it has one."""
    fitting = (r for r, patterns in _ROLES.items() if any(fnmatchcase(name, p) for p in patterns))
    return next(fitting, None)


def names_in(root: Path) -> list[str]:
    """What a loader would see, without the system's litter and unfinished downloads."""
    names = os.listdir(root)
    if _TEMPLATES in names and not escapes(root, _TEMPLATES) and (root / _TEMPLATES).is_dir():
        names += (f"{_TEMPLATES}/{n}" for n in os.listdir(root / _TEMPLATES) if n[0] != ".")
    return sorted(n for n in names if not n.startswith(".") and not n.endswith(_UNFINISHED))


def weights_among(names: Iterable[str]) -> tuple[str, list[str]] | None:
    """The format and the weight files of a folder."""
    names = list(names)
    for kind, pattern in _WEIGHTS.items():
        if found := [name for name in names if fnmatchcase(name.lower(), pattern)]:
            return kind, found
    return None


def first_parts(names: Iterable[str]) -> list[str]:
    """One name for each GGUF model among the files. A vision projector is no model."""
    weights = (n for n in names if n.lower().endswith(".gguf") and "mmproj" not in n.lower())
    return sorted({parts_of(name)[0] for name in weights})


def tagged(names: Iterable[str], tag: str) -> list[str]:
    """The first part of each GGUF model whose name ends in a tag such as `Q4_K_M`, in any case.

    A file of just that tag wins over one of `UD-Q4_K_M`.
    """
    ending = re.compile(rf"(^|[-._]){re.escape(tag)}(\.gguf)?$", re.IGNORECASE)
    firsts = first_parts(names)
    found = [name for name in firsts if ending.search(_stem(name)) or ending.search(name)]
    return [name for name in found if tag_of(name).lower() == tag.lower()] or found


def tag_of(name: str) -> str:
    """The quantization that a GGUF file is named for, or else its whole name."""
    match = _TAG.search(_stem(name))
    return match[1] if match else _stem(name)


def _stem(name: str) -> str:
    name = name.rpartition("/")[2]
    return split[1] if (split := _SHARD.fullmatch(name)) else Path(name).stem


def _locate_folder(root: Path) -> Location:
    names = names_in(root)
    _refuse_escapes(root, names)
    if not (weights := weights_among(names)):
        raise ModelError(
            f"{root} holds no weights: no safetensors, GGUF, PyTorch or ONNX file.",
            recovery="Name the folder that holds one model, and let its download finish.",
        )
    kind, shards = weights
    if kind == "gguf":
        first, *others = first_parts(shards) or shards
        if others:
            raise ModelError(
                f"{root} holds several models: {', '.join([first, *others])}.",
                recovery="Name one of those files.",
            )
        return _locate_gguf(root, first)._replace(name=root.name)
    indexes = [name for name in names if fnmatchcase(name, _INDEXES.get(kind, ""))]
    roles: dict[str, Role] = {name: role for name in names if (role := role_of(name))}
    roles = {name: role for name, role in roles.items() if not (root / name).is_dir()}
    roles |= dict.fromkeys(indexes, "config")
    roles |= {part: "weights" for shard in shards for part in parts_of(shard)}
    roles |= {shard: "weights" for index in indexes for shard in _shards_named_by(root / index)}
    files = {name: found_file(root, name, role) for name, role in roles.items()}
    return Location(root.name or GGUF_NAME, root, kind, files)


def _locate_gguf(root: Path, name: str) -> Location:
    """A GGUF file is whole in itself, so its name is no part of the model."""
    split = _SHARD.fullmatch(name)
    neutral = parts_of(
        f"{GGUF_NAME}-{split[2]}-of-{split[3]}.gguf" if split else f"{GGUF_NAME}.gguf"
    )
    found = (found_file(root, part, "weights") for part in parts_of(name))
    return Location(_stem(name), root, "gguf", dict(zip(neutral, found, strict=True)))


def parts_of(name: str) -> list[str]:
    """All the shards that a name such as `x-00002-of-00003.gguf` implies."""
    if not (match := _SHARD.fullmatch(name)) or int(match[2]) > int(match[3]):
        return [name]
    stem, own, count, suffix = match.groups()
    first = min(int(own), 1)  # a few publishers count from zero
    return [f"{stem}-{number:05}-of-{count}{suffix}" for number in range(first, int(count) + 1)]


def _shards_named_by(index: Path) -> Iterator[str]:
    try:
        content = read_small_file(index.resolve(), recovery="Download the model again.")
        yield from map(check_relative, set(json.loads(content)["weight_map"].values()))
    except (ValueError, LookupError, TypeError, AttributeError, RuntimeError) as error:
        raise ModelError(
            f"{index} is no index of shards: {error}", recovery="Download the model again."
        ) from None


def found_file(root: Path, name: str, role: Role) -> FoundFile:
    """A file that the model cannot do without."""
    _refuse_escapes(root, [name])
    if not os.path.isfile(path := root / name) or not name.isprintable() or "\\" in name:
        raise ModelError(
            f"The model needs {path}, which is missing, a broken link or not a plain file.",
            recovery="Let its download finish, or download it again.",
            code="E_MODEL_INCOMPLETE",
        )
    # The first hop counts: a blob in the cache-wide store is named by another kind of hash.
    blob = Path(os.readlink(path)) if path.is_symlink() and hub_cache_of(root) else path
    named = blob.parent.name == "blobs" and re.fullmatch(f"(?:sha256-)?({HASH})", blob.name)
    return FoundFile(name, role, named[1] if named else None)


def _refuse_escapes(root: Path, names: Iterable[str]) -> None:
    if leaving := [name for name in names if escapes(root, name)]:
        raise ModelError(
            f"In {root}, a link leads out of the model's folder: {', '.join(leaving)}.",
            recovery="Replace the link by the file, or adopt the folder that really holds it.",
            code="E_UNSAFE_PATH",
        )


def _starts_as_gguf(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(4) == b"GGUF"
