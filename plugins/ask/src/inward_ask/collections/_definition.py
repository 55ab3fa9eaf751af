"""What a collection is, and where its files are kept."""

import json
import os
from contextlib import suppress
from pathlib import Path
from typing import Any

from attrs import evolve, field, frozen
from attrs.validators import ge, le

import inward
from inward.internalize import check_name
from inward.storage import (
    OMIT,
    DamagedRecordError,
    explaining_os_errors,
    parse_record,
    read_small_file,
    refuse_link,
    to_data,
    write_record,
)
from inward_ask._choosing import FORMER_DEFAULT
from inward_ask.collections._splitting import hash_of

DEFAULT_PART_BYTES = 2400
_NAME = "a collection's name"


class CollectionError(inward.InwardError):
    """The collection is unknown, or its files cannot be reached."""

    code = "E_COLLECTION"


@frozen(kw_only=True)
class Collection:
    """A name for files and folders. `model`, `profile` and `params` are its defaults for asking.

    An `automatic` one was made for a `--source`, and is offered only by a server that names it.
    `too_long_for` notes for which models and content its one file was too long. Without a
    `profile`, `preferred_profile` is tried first: it was the default when the collection was made,
    so that a newly installed engine does not read every part again. `encoding` is for its text
    files that are not Unicode. `only` has the files to which one request has narrowed it.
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
    encoding: str | None = None
    only: frozenset[str] | None = field(default=None, metadata=OMIT, repr=False)

    def name_of(self, path: str) -> str:
        """A file's path inside the collection, on one line. Among several folders, with its own."""
        file, name = Path(path), os.path.basename(path)
        for root in map(Path, map(os.path.realpath, self.paths)):
            if root in file.parents:
                name = file.relative_to(root.parent if self.paths[1:] else root).as_posix()
                break
        return " ".join(os.fsencode(name).decode(errors="replace").split())


@frozen(kw_only=True)
class Recoded(Collection):
    """A collection as one request reads it, in another `encoding` than everyone else."""


def collections_folder(kernel: inward.Kernel) -> Path:
    return refuse_link(kernel.home / "collections")


def definition_path(kernel: inward.Kernel, name: str) -> Path:
    return collections_folder(kernel) / f"{check_name(_NAME, name)}.json"


def read_definition(kernel: inward.Kernel, name: str) -> Collection | None:
    """The stored collection, if there is one. Release 0.1.0 wrote no checksum."""
    path, recovery = definition_path(kernel, name), "Remove the collection, and add it again."
    with explaining_os_errors(f"read the collection {name}"), suppress(FileNotFoundError):
        content = read_small_file(path, recovery=recovery)
        collection = parse_record(content, Collection, path=path, recovery=recovery)
        data = json.loads(content)
        if data.pop("checksum", None) not in (None, _checksum(data)):
            raise DamagedRecordError(
                f"{path} is damaged: it does not match its checksum",
                recovery=f"If you have edited it, delete its checksum. Otherwise: {recovery}",
            )
        return evolve(collection, name=name)
    return None


def write_definition(kernel: inward.Kernel, collection: Collection) -> None:
    data = to_data(collection)
    write_record(definition_path(kernel, collection.name), data | {"checksum": _checksum(data)})


def _checksum(data: object) -> str:
    return hash_of(json.dumps(data, sort_keys=True))


def index_path(kernel: inward.Kernel, collection: Collection) -> Path:
    """Parts of another size or encoding are other parts, and so have an index of their own."""
    variant = f"-{collection.encoding}" if isinstance(collection, Recoded) else ""
    name = f"{check_name(_NAME, collection.name)}.{collection.part_bytes}{variant}.sqlite"
    return indexes_folder(kernel) / name


def indexes_folder(kernel: inward.Kernel) -> Path:
    return refuse_link(collections_folder(kernel) / "indexes")


def parts_folder(kernel: inward.Kernel) -> Path:
    return refuse_link(collections_folder(kernel) / "parts")


def retrievers_folder(kernel: inward.Kernel, collection: Collection) -> Path:
    """It has a folder for what each retriever keeps."""
    return refuse_link(index_path(kernel, collection).with_suffix(".retrievers"))


def part_path(kernel: inward.Kernel, digest: str) -> Path:
    """The source of a part's artifact. It is named by its content, so collections share it."""
    return parts_folder(kernel) / f"{check_name('a hash', digest)}.txt"
