"""What a collection is, and where its files are kept."""

from pathlib import Path
from typing import Any

from attrs import field, frozen
from attrs.validators import ge, le

import inward
from inward.internalize import check_name
from inward.storage import refuse_link
from inward_ask._choosing import FORMER_DEFAULT

DEFAULT_PART_BYTES = 2400
_NAME = "a collection's name"


class CollectionError(inward.InwardError):
    """The collection is unknown, or its files cannot be reached."""

    code = "E_COLLECTION"


@frozen(kw_only=True)
class Collection:
    """A name for files and folders. `model`, `profile` and `params` are its defaults for asking.

    An `automatic` one was made for a `--source`, and is offered only by a server that names it.
    `too_long_for` names the models for which `ask` found its one file too long. Without a
    `profile`, `preferred_profile` is tried first: it was the default when the collection was made,
    so that a newly installed engine does not read every part again.
    """

    schema_version: int = 1
    name: str
    paths: tuple[Path, ...]
    part_bytes: int = field(default=DEFAULT_PART_BYTES, validator=[ge(200), le(200_000)])
    model: str | None = None
    profile: str | None = None
    params: dict[str, Any] = field(factory=dict)
    automatic: bool = False
    too_long_for: tuple[str, ...] = ()
    preferred_profile: str | None = FORMER_DEFAULT


def collections_folder(kernel: inward.Kernel) -> Path:
    return refuse_link(kernel.home / "collections")


def definition_path(kernel: inward.Kernel, name: str) -> Path:
    return collections_folder(kernel) / f"{check_name(_NAME, name)}.json"


def index_path(kernel: inward.Kernel, collection: Collection) -> Path:
    """Parts of another size are other parts, and so have an index of their own."""
    name = f"{check_name(_NAME, collection.name)}.{collection.part_bytes}.sqlite"
    return refuse_link(collections_folder(kernel) / "indexes") / name


def part_path(kernel: inward.Kernel, digest: str) -> Path:
    """The source of a part's artifact. It is named by its content, so collections share it."""
    return refuse_link(collections_folder(kernel) / "parts") / f"{check_name('a hash', digest)}.txt"
