"""What it takes to move a collection to another home: its parts, files, index and vectors."""

import os
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path

from attrs import evolve

import inward
from inward.documents import Document
from inward.storage import (
    DamagedRecordError,
    UnsafePathError,
    explaining_os_errors,
    read_record,
    write_record,
)
from inward_ask._choosing import Recipe
from inward_ask.collections._catalog import add
from inward_ask.collections._definition import (
    Collection,
    CollectionError,
    index_path,
    read_definition,
    retrievers_folder,
)
from inward_ask.collections._index import Index
from inward_ask.collections._index_file import discard, exclusively, opened, renew, seal
from inward_ask.collections._indexing import with_index
from inward_ask.collections._parts import document_of, part_with

_DEFINITION, _INDEX, _RETRIEVERS, _FILES = "collection.json", "index.sqlite", "retrievers", "files"


def part_documents(
    kernel: inward.Kernel, collection: Collection, *, progress: inward.Progress = inward.no_progress
) -> Iterator[Document]:
    """Index the collection, and yield each part as the source that its artifact is made of.

    Raises `CollectionError` if one of its paths cannot be read.
    """
    digests = list(with_index(kernel, collection, Index.inventory, progress=progress))
    for done, digest in enumerate(digests):
        progress(f"Parts of {collection.name}", done, len(digests), unit="parts")
        if part := part_with(kernel, collection, digest):
            yield document_of(kernel, part)


@explaining_os_errors("pack the collection")
def pack(kernel: inward.Kernel, collection: Collection, scratch: Path) -> dict[str, Path]:
    """The files that `unpack` needs, by relative names. They hold no path of this machine.

    Some are written to the empty folder `scratch`. A file that was skipped is left out. Raises
    `CollectionError` if one of its paths cannot be read.
    """
    roots = {
        os.path.realpath(path): f"{_FILES}/{number}/{Path(os.path.realpath(path)).name}"
        for number, path in enumerate(collection.paths)
    }

    def copy(index: Index) -> dict[str, int]:
        shutil.copyfile(index_path(kernel, collection), scratch / _INDEX)
        return index.contents().files

    moves = {path: _moved(path, roots) for path in with_index(kernel, collection, copy)}
    seal(scratch / _INDEX)
    with opened(scratch / _INDEX) as copied:
        copied.move_files(moves)
    used = [
        root
        for root in roots.values()
        if any(f"{n}/".startswith(f"{root}/") for n in moves.values())
    ]
    portable = evolve(
        collection, paths=tuple(map(Path, used)), model=None, params={}, too_long_for=()
    )
    write_record(scratch / _DEFINITION, portable)
    kept = retrievers_folder(kernel, collection)
    return {
        **{name: scratch / name for name in (_DEFINITION, _INDEX)},
        **{name: Path(path) for path, name in moves.items()},
        **{
            f"{_RETRIEVERS}/{file.relative_to(kept).as_posix()}": file
            for file in kept.rglob("[!.]*")
            if file.is_file() and file.suffix != ".lock"
        },
    }


@explaining_os_errors("unpack the collection")
def unpack(
    kernel: inward.Kernel,
    folder: Path,
    name: str,
    recipe: Recipe,
    *,
    progress: inward.Progress = inward.no_progress,
) -> Collection:
    """Add the collection whose packed files lie in `folder`. Its documents stay there.

    The parts and the vectors are those that were packed. Raises `CollectionError` if the name is
    taken.
    """
    if read_definition(kernel, name):
        raise CollectionError(
            f"There is a collection {name} already.",
            recovery=f"Give another --name, or first run `inward collections remove {name}`.",
            code="E_EXISTS",
        )
    top = Path(os.path.realpath(folder))
    packed = read_record(top / _DEFINITION, Collection, recovery="Export it again.")
    seal(top / _INDEX)  # whoever brought the files has checked them
    try:
        with opened(top / _INDEX):
            pass
    except DamagedRecordError:  # it is of an earlier release
        renew(top / _INDEX)
    with opened(top / _INDEX) as index:
        index.move_files({path: str(_inside(top, path)) for path in index.stamps()})
    paths = [_inside(top, path) for path in packed.paths]
    target = evolve(packed, name=name)
    with exclusively(path := index_path(kernel, target)):
        discard(path)
        shutil.move(top / _INDEX, path)
        seal(path)
        shutil.rmtree(retrievers_folder(kernel, target), ignore_errors=True)
        if (top / _RETRIEVERS).is_dir():
            shutil.move(top / _RETRIEVERS, retrievers_folder(kernel, target))
    discard(top / _INDEX)
    (top / _DEFINITION).unlink()
    return add(
        kernel,
        name,
        paths,
        model=recipe.model.name,
        profile=recipe.profile.name,
        params=recipe.params,
        part_bytes=packed.part_bytes,
        encoding=packed.encoding,
        progress=progress,
    )


def _moved(path: str, roots: Mapping[str, str]) -> str:
    root = next(root for root in roots if Path(path).is_relative_to(root))
    return Path(roots[root], Path(path).relative_to(root)).as_posix()


def _inside(top: Path, name: str | Path) -> Path:
    if not (path := Path(os.path.realpath(top / name))).is_relative_to(top / _FILES):
        raise UnsafePathError(
            f"The path {name} leads out of the collection.", recovery="Do not use it."
        )
    return path
