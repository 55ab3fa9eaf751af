"""What a model is made of. Nothing here says where it lies, so its id is the same everywhere."""

from pathlib import PurePosixPath
from typing import Literal, TypeAlias

from attrs import field, frozen
from attrs.validators import ge, matches_re
from blake3 import blake3

from inward.storage import canonical_json

HASH = "[0-9a-f]{64}"
MARKER = "model:"

Role: TypeAlias = Literal["weights", "config", "tokenizer", "template"]


def check_relative(path: str) -> str:
    """Refuse a path that could lead out of a model's folder, or cannot be recorded."""
    pure = PurePosixPath(path)
    is_plain = path.isprintable() and "\\" not in path and pure.as_posix() == path
    if not is_plain or not pure.parts or pure.is_absolute() or ".." in pure.parts:
        raise ValueError(f"{path!r} is not a plain path inside the model's folder")
    return path


@frozen(kw_only=True)
class ModelFile:
    """A weight shard, or a file that changes what the model does."""

    path: str = field(converter=check_relative)
    size: int = field(validator=ge(0))
    role: Role
    blake3: str = field(validator=matches_re(HASH))


@frozen(kw_only=True)
class Manifest:
    """The files of a model, sorted by path."""

    schema_version: int = 1
    format: str
    files: tuple[ModelFile, ...]

    def __attrs_post_init__(self) -> None:
        if not self.shards or len({file.path for file in self.files}) < len(self.files):
            raise ValueError("the manifest has no weights, or lists a path twice")

    @property
    def id(self) -> str:
        """The BLAKE3 of the manifest's canonical JSON."""
        return blake3(canonical_json(self)).hexdigest()

    @property
    def shards(self) -> list[ModelFile]:
        """The files that hold weights."""
        return [file for file in self.files if file.role == "weights"]


@frozen(kw_only=True)
class Attestation:
    """A signer's word for a manifest, and for whether its files may be copied to other nodes."""

    manifest: Manifest
    redistributable: bool
    signer: str = field(validator=matches_re(HASH))
    signature: str = field(validator=matches_re("[0-9a-f]{128}"))


@frozen(kw_only=True)
class Export(Attestation):
    """What travels between nodes. `name` and `stored_as` are hints, and are not signed.

    `stored_as` gives the real name of each file that the manifest lists under a neutral one.
    """

    schema_version: int = 1
    name: str
    stored_as: dict[str, str] = field(factory=dict)

    def __attrs_post_init__(self) -> None:
        for path in self.stored_as.values():
            check_relative(path)
