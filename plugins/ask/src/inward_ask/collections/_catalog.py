"""The collections of a home, by name."""

import os
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from attrs import evolve

import inward
from inward.internalize import find_profile
from inward.storage import (
    DamagedRecordError,
    explaining_os_errors,
    read_record,
    write_record,
)
from inward_ask._choosing import Recipe, default_profile
from inward_ask.collections._definition import (
    Collection,
    CollectionError,
    collections_folder,
    definition_path,
    index_path,
)
from inward_ask.collections._index import opened
from inward_ask.collections._reading import contents, supersede
from inward_ask.collections._splitting import hash_of

Paths = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]


def as_paths(given: Paths) -> list[str | os.PathLike[str]]:
    """One path is not taken for its characters."""
    return [given] if isinstance(given, str | os.PathLike) else list(given)


@explaining_os_errors("add the collection")
def add(
    kernel: inward.Kernel,
    name: str,
    paths: Paths,
    *,
    model: str | None = None,
    profile: str | None = None,
    params: Mapping[str, Any] | None = None,
    part_bytes: int | None = None,
    automatic: bool = False,
    progress: inward.Progress = inward.no_progress,
) -> Collection:
    """Make a collection and index it. One that exists gains these paths and settings."""
    if name.startswith(("int_", ".")):
        raise inward.UsageError(f"The name {name} is reserved.", recovery="Start it otherwise.")
    former = _read(kernel, name)
    before = former or Collection(name=name, paths=(), preferred_profile=default_profile(kernel))
    if profile:
        find_profile(kernel, profile)
    if model and os.path.exists(model):  # it must work from any folder
        model = os.path.abspath(model)
    given = {
        "model": model,
        "profile": profile,
        "params": dict(params) if params else None,
        "part_bytes": part_bytes,
    }
    changes: dict[str, Any] = {key: value for key, value in given.items() if value is not None}
    collection = evolve(
        before, paths=_absolute([*before.paths, *as_paths(paths)]), automatic=automatic, **changes
    )
    try:
        _refuse_if_empty(kernel, collection, progress)
    except inward.InwardError:
        if not former:
            index_path(kernel, collection).unlink(missing_ok=True)
        raise
    write_record(definition_path(kernel, name), collection)
    if former and former.part_bytes != collection.part_bytes:
        _drop_index(kernel, former)
    return collection


def for_sources(
    kernel: inward.Kernel,
    paths: Paths,
    *,
    too_long_for: str | None = None,
    progress: inward.Progress = inward.no_progress,
) -> Collection:
    """The collection of exactly these paths. A new one is named for the first."""
    wanted = _absolute(paths)
    if not (collection := having(kernel, wanted)):
        name = re.sub(r"^int_|[^\w.-]+", "-", wanted[0].name)[:40].strip(".-") or "files"
        if any(
            c.name == name and c.automatic and not any(map(os.path.exists, c.paths))
            for c in list_collections(kernel)
        ):
            remove(kernel, name)  # its folder has moved, perhaps to here
        if wanted[1:] or os.path.lexists(definition_path(kernel, name)):
            name += f"-{hash_of(ascii(wanted))[:6]}"
        collection = add(kernel, name, wanted, automatic=True, progress=progress)
    if too_long_for and too_long_for not in collection.too_long_for:
        collection = evolve(collection, too_long_for=(*collection.too_long_for, too_long_for))
        write_record(definition_path(kernel, collection.name), collection)
    return collection


def having(kernel: inward.Kernel, paths: Paths) -> Collection | None:
    """The collection of exactly these paths, if there is one."""
    wanted = set(map(os.path.realpath, _absolute(paths)))
    fitting = (c for c in list_collections(kernel) if set(map(os.path.realpath, c.paths)) == wanted)
    return next(fitting, None)


@explaining_os_errors("change the collection")
def remember(kernel: inward.Kernel, collection: Collection, recipe: Recipe) -> Collection:
    """Make a recipe the collection's default."""
    changed = evolve(
        collection, profile=recipe.profile.name, model=recipe.model.name, params=dict(recipe.params)
    )
    if changed != collection:
        write_record(definition_path(kernel, collection.name), changed)
    return changed


def find(kernel: inward.Kernel, name: str) -> Collection:
    """The collection of that name."""
    if collection := _read(kernel, name):
        return collection
    raise CollectionError(
        f"There is no collection {name!r}.",
        recovery="See `inward collections list`, or make it with `inward collections add`.",
        code="E_UNKNOWN_COLLECTION",
    )


def list_collections(
    kernel: inward.Kernel, *, problems: list[inward.InwardError] | None = None
) -> list[Collection]:
    """Every collection, by name. One that cannot be read hides no other, and goes to `problems`."""
    found = []
    for path in sorted(collections_folder(kernel).glob("[!.]*.json")):
        try:
            found.append(find(kernel, path.stem))
        except inward.InwardError as error:
            if problems is not None:
                problems.append(error)
    return found


@explaining_os_errors("remove the collection")
def remove(kernel: inward.Kernel, name: str) -> None:
    """Drop a collection and its index. Its files stay, and gc takes its artifacts first."""
    try:
        collection = find(kernel, name)
    except DamagedRecordError:
        collection = Collection(name=name, paths=())
    _drop_index(kernel, collection)
    definition_path(kernel, name).unlink()


def _drop_index(kernel: inward.Kernel, collection: Collection) -> None:
    path = index_path(kernel, collection)
    with suppress(inward.InwardError), opened(path) as index:
        supersede(kernel, index.inventory())
    path.unlink(missing_ok=True)


def _refuse_if_empty(
    kernel: inward.Kernel, collection: Collection, progress: inward.Progress
) -> None:
    if not (held := contents(kernel, collection, progress=progress)).parts:
        reasons = "".join(f"\n{reason}" for reason in list(held.skipped.values())[:5])
        raise CollectionError(
            f"No file in {', '.join(map(str, collection.paths))} has text.{reasons}",
            recovery="Name text files, or with the documents extra also PDF, Word and HTML.",
        )


def _absolute(paths: Paths) -> tuple[Path, ...]:
    """Links stay, since one such as `current` is meant to be followed anew each time."""
    if "" in (given := as_paths(paths)):
        raise inward.UsageError("A path is empty.", recovery="Use . for the current folder.")
    return tuple(sorted({Path(os.path.abspath(os.path.expanduser(path))) for path in given}))


def _read(kernel: inward.Kernel, name: str) -> Collection | None:
    path, recovery = definition_path(kernel, name), "Remove the collection, and add it again."
    with explaining_os_errors(f"read the collection {name}"), suppress(FileNotFoundError):
        return evolve(read_record(path, Collection, recovery=recovery), name=name)
    return None
