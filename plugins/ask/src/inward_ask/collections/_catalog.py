"""The collections of a home, by name."""

import os
import re
import shutil
from collections.abc import Mapping
from contextlib import AbstractContextManager, suppress
from itertools import count
from pathlib import Path
from typing import Any

from attrs import asdict, evolve

import inward
from inward.documents import check_encoding
from inward.internalize import find_profile, split_params
from inward.storage import DamagedRecordError, explaining_os_errors, locked
from inward_ask._choosing import Recipe, choose, default_profile, lasting_model_name
from inward_ask._endpoint import ENDPOINT
from inward_ask._request import Paths, as_paths
from inward_ask.collections._definition import (
    Collection,
    CollectionError,
    Recoded,
    collections_folder,
    definition_path,
    index_path,
    read_definition,
    retrievers_folder,
    write_definition,
)
from inward_ask.collections._index_file import discard, exclusively, opened, verify
from inward_ask.collections._indexing import contents, supersede
from inward_ask.collections._splitting import hash_of

_NAMES_SHOWN = 8
_MAX_FINDINGS = 8  # of `too_long_for`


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
    encoding: str | None = None,
    automatic: bool = False,
    progress: inward.Progress = inward.no_progress,
) -> Collection:
    """Make a collection and index it. If it exists, it gains these paths and settings.

    Raises `CollectionError` if a path cannot be read or no file has text, and `UsageError` for a
    reserved name.
    """
    if name.startswith(("int_", ".")):
        raise inward.UsageError(f"The name {name} is reserved.", recovery="Start it otherwise.")
    if profile and (named := find_profile(kernel, profile)).name == ENDPOINT:
        split_params(named, params or {})  # before a URL with a secret is stored
    given = {
        "model": lasting_model_name(kernel, model) if model else None,
        "profile": profile,
        "params": dict(params) if params else None,
        "part_bytes": part_bytes,
        "encoding": check_encoding(encoding),
    }
    changes: dict[str, Any] = {key: value for key, value in given.items() if value is not None}
    new = Collection(name=name, paths=(), preferred_profile=default_profile(kernel))
    added = as_paths(paths)

    def changed(former: Collection | None) -> Collection:
        before = former or new
        all_paths = _absolute([*before.paths, *added])
        return evolve(before, paths=all_paths, automatic=automatic, **changes)

    # Indexing takes long, so it is a trial outside the lock. The change is then made afresh.
    trial = changed(read_definition(kernel, name))
    try:
        _refuse_if_empty(kernel, trial, progress)
    except inward.InwardError:
        if not read_definition(kernel, name):
            _drop_index(kernel, trial)
        raise
    with changing(kernel):
        former = read_definition(kernel, name)
        write_definition(kernel, collection := changed(former))
    if former and former.part_bytes != collection.part_bytes:
        _drop_index(kernel, former)
    return collection


@explaining_os_errors("add the collection")
def for_sources(
    kernel: inward.Kernel,
    paths: Paths,
    *,
    too_long_for: str | None = None,
    progress: inward.Progress = inward.no_progress,
) -> Collection:
    """The collection of exactly these paths. A new one is named for the first.

    Raises `CollectionError` if a path cannot be read, or no file has text.
    """
    wanted = _absolute(paths)
    collection = having(kernel, wanted) or _add_automatic(kernel, wanted, progress)
    if not too_long_for or too_long_for in collection.too_long_for:
        return collection
    findings = (*collection.too_long_for, too_long_for)[-_MAX_FINDINGS:]
    return _update(kernel, collection, too_long_for=findings)


def _add_automatic(
    kernel: inward.Kernel, paths: tuple[Path, ...], progress: inward.Progress
) -> Collection:
    preferred = default_profile(kernel)
    with changing(kernel):
        if found := having(kernel, paths):
            return found  # another process has just made it
        name = _free_name(kernel, paths)
        collection = Collection(name=name, paths=paths, automatic=True, preferred_profile=preferred)
        write_definition(kernel, collection)
    try:
        _refuse_if_empty(kernel, collection, progress)
    except inward.InwardError:
        with changing(kernel):
            if read_definition(kernel, name) == collection:
                definition_path(kernel, name).unlink()
        _drop_index(kernel, collection)
        raise
    return collection


def _free_name(kernel: inward.Kernel, paths: tuple[Path, ...]) -> str:
    plain = re.sub(r"^int_|[^\w.-]+", "-", paths[0].name)[:40].strip(".-") or "files"
    for other in list_collections(kernel):
        if other.name == plain and other.automatic and not any(map(os.path.exists, other.paths)):
            definition_path(kernel, plain).unlink()  # its folder has moved, perhaps to here
    name = plain
    suffixes = (hash_of(f"{paths!a}{number}")[:6] for number in count())
    while (paths[1:] and name == plain) or os.path.lexists(definition_path(kernel, name)):
        name = f"{plain}-{next(suffixes)}"
    return name


def having(kernel: inward.Kernel, paths: Paths) -> Collection | None:
    """The collection of exactly these paths, if there is one."""
    wanted = set(map(os.path.realpath, _absolute(paths)))
    fitting = (c for c in list_collections(kernel) if set(map(os.path.realpath, c.paths)) == wanted)
    return next(fitting, None)


def read_as(collection: Collection, encoding: str | None) -> Collection:
    """The collection with an encoding that is for this request alone."""
    if (name := check_encoding(encoding)) in (None, collection.encoding):
        return collection
    return evolve(Recoded(**asdict(collection, recurse=False)), encoding=name)


def recipe_for(
    kernel: inward.Kernel,
    collection: Collection,
    *,
    profile: str | None = None,
    model: str | None = None,
    params: Mapping[str, Any] | None = None,
    prefer: str | None = None,
    progress: inward.Progress = inward.no_progress,
) -> Recipe:
    """What is asked for now; or if nothing is, what the collection was added with."""
    if not (profile or model):
        profile, params = collection.profile, {**collection.params, **(params or {})}
    return choose(
        kernel,
        profile=profile,
        model=model or collection.model,
        params=params,
        prefer=prefer or collection.preferred_profile,
        progress=progress,
    )


@explaining_os_errors("change the collection")
def remember(kernel: inward.Kernel, collection: Collection, recipe: Recipe) -> None:
    """Make a recipe the collection's default."""
    profile, model = recipe.profile.name, recipe.model.name
    _update(kernel, collection, profile=profile, model=model, params=dict(recipe.params))


def _update(kernel: inward.Kernel, collection: Collection, **changes: Any) -> Collection:
    """Change these fields of the stored collection, whatever else has changed in the meantime."""
    with changing(kernel):
        stored = read_definition(kernel, collection.name)
        if stored and set(collection.paths) <= set(stored.paths):  # not another of the same name
            write_definition(kernel, evolve(stored, **changes))
    return evolve(collection, **changes)


def find(kernel: inward.Kernel, name: str) -> Collection:
    """The collection of that name.

    Raises `CollectionError` if there is none.
    """
    if collection := read_definition(kernel, name):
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
    """Drop a collection and its index. Its files stay, and gc takes its artifacts first.

    Raises `CollectionError` if there is none of that name.
    """
    with changing(kernel):
        try:
            collection = find(kernel, name)
        except DamagedRecordError:
            collection = Collection(name=name, paths=())
        definition_path(kernel, name).unlink()
    _drop_index(kernel, collection)


def overview(context: inward.Context) -> inward.Health | None:
    """The collections' names. It is quick, and verifies nothing."""
    names = [collection.name for collection in list_collections(context.kernel)]
    more = f" and {len(names) - _NAMES_SHOWN:,} more" if names[_NAMES_SHOWN:] else ""
    return inward.Health("ok", ", ".join(names[:_NAMES_SHOWN]) + more) if names else None


def health(context: inward.Context) -> inward.Health | None:
    """Whether each definition has its checksum, and each index its seal."""
    problems: list[inward.InwardError] = []
    found = list_collections(context.kernel, problems=problems)
    for collection in found:
        if (path := index_path(context.kernel, collection)).exists():
            try:
                with exclusively(path, wait=False) as is_at_rest:
                    if is_at_rest:
                        verify(path)
            except inward.InwardError as error:
                problems.append(error)
    if problems:
        return inward.Health("warning", problems[0].message, recovery=problems[0].recovery)
    return inward.Health("ok", f"{len(found):,} verified") if found else None


def changing(kernel: inward.Kernel) -> AbstractContextManager[bool]:
    """The lock under which a definition is read, changed and written."""
    return locked(collections_folder(kernel) / ".lock")


def _drop_index(kernel: inward.Kernel, collection: Collection) -> None:
    with exclusively(path := index_path(kernel, collection)):
        with suppress(inward.InwardError), opened(path) as index:
            supersede(kernel, index.inventory())
        discard(path)
        shutil.rmtree(retrievers_folder(kernel, collection), ignore_errors=True)


def _refuse_if_empty(
    kernel: inward.Kernel, collection: Collection, progress: inward.Progress
) -> None:
    if not (held := contents(kernel, collection, progress=progress)).parts:
        reasons = "".join(f"\n{reason}" for reason in list(held.skipped.values())[:5])
        raise CollectionError(
            f"No file in {', '.join(map(str, collection.paths))} has text.{reasons}",
            recovery="Name text files, or with the documents extra also PDF, Word and others.",
        )


def _absolute(paths: Paths) -> tuple[Path, ...]:
    """Links stay, since one such as `current` is meant to be followed anew each time."""
    if "" in (given := as_paths(paths)):
        raise inward.UsageError("A path is empty.", recovery="Use . for the current folder.")
    return tuple(sorted({Path(os.path.abspath(os.path.expanduser(path))) for path in given}))
