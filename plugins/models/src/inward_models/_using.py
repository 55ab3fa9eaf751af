"""Turns the name that `--model` was given into verified files."""

import os
from contextlib import suppress
from pathlib import Path

from attrs import evolve

import inward
from inward.internalize import ModelError
from inward.storage import Stamp, explaining_os_errors
from inward_models._adopting import attest, register
from inward_models._checking import Checker
from inward_models._folders import GGUF_NAME, Location, locate_path
from inward_models._names import NAMES, advice_for
from inward_models._registry import Entry, entry_named, good_entries, lookup
from inward_models._stores import OLLAMA, locate, locate_cached
from inward_models._trust import read_trust


@explaining_os_errors("use the model")
def resolve(name: str, context: inward.Context, progress: inward.Progress) -> inward.Model | None:
    """An adopted name or id, a path or an Ollama model. A hub id may still need a download."""
    kernel = context.kernel
    entry = entry_named(kernel, name) if name in NAMES else lookup(kernel, name)
    if name in NAMES and not entry and not _holds_a_model(name):
        return None
    if entry:
        if entry.automatic:
            return _follow(kernel, entry, progress)
        return _checked(kernel, entry, progress)
    if not (location := locate(name)):
        return None
    if not name.startswith(OLLAMA):  # by its whole path, so that its artifacts work from anywhere
        location = location._replace(name=str(_opened(location)))
    return _use_location(kernel, location, progress)


def _holds_a_model(path: str) -> bool:
    """A folder that merely happens to be called `good` does not hide that model."""
    with suppress(ModelError):
        return locate(path) is not None
    return False


def identify(name: str, context: inward.Context) -> str | None:
    """The id on record. Files that were replaced count once they have been used or adopted."""
    entry = entry_named(context.kernel, name)
    return entry.signed.manifest.id if entry else None


@explaining_os_errors("use the model")
def resolve_cached(
    name: str, context: inward.Context, progress: inward.Progress
) -> inward.Model | None:
    location = locate_cached(name)
    return location and _use_location(context.kernel, location, progress)


@explaining_os_errors("use the model")
def adopt_fetched(
    kernel: inward.Kernel, path: Path, *, name: str, progress: inward.Progress = inward.no_progress
) -> inward.Model:
    """The model at `path`, for a resolver that has fetched it. It is adopted at its first use."""
    return _use_location(kernel, locate_path(path)._replace(name=name), progress)


def _use_location(
    kernel: inward.Kernel, location: Location, progress: inward.Progress
) -> inward.Model:
    """Files that are adopted keep their name and their record, however they are reached."""
    known = [entry for entry in good_entries(kernel) if _lies_at(entry, location)]
    entry = min(known, key=lambda entry: not entry.refusals, default=None)
    if not entry or (entry.automatic and _was_replaced(kernel, entry, location)):
        entry = _adopt(
            kernel, location._replace(name=entry.name if entry else location.name), progress
        )
    return _checked(kernel, entry, progress)


def _follow(kernel: inward.Kernel, entry: Entry, progress: inward.Progress) -> inward.Model | None:
    """Nobody chose to pin an automatic entry, so it follows its folder, its tag or its branch."""
    is_hub_id = not os.path.isabs(entry.name) and not entry.name.startswith(OLLAMA)
    location = None
    with suppress(inward.InwardError):  # then the check says what is wrong
        location = locate_cached(entry.name) if is_hub_id else locate(entry.name)
    if location and _was_replaced(kernel, entry, location):
        entry = _adopt(kernel, location._replace(name=entry.name), progress)
    elif is_hub_id and not location:
        report = Checker(kernel).check(entry, "stat")
        if report.state == "degraded" and not report.drive_is_gone:
            return None  # the cache was cleared, and another resolver may fill it again
    return _checked(kernel, entry, progress)


def _lies_at(entry: Entry, location: Location) -> bool:
    if location.format != "gguf":
        return entry.root == location.root and entry.signed.manifest.format != "gguf"
    return entry.place == location.place


def _was_replaced(kernel: inward.Kernel, entry: Entry, location: Location) -> bool:
    """Whether someone saved other files there. Other content under an old time is damage."""
    is_same_place = _lies_at(entry, location)
    is_revoked = read_trust(kernel).revoked_part(entry.signed, entry.signed.manifest.id)
    if is_same_place and (entry.refusals or is_revoked):
        return False
    if entry.place != location.place:
        return True
    saved = {
        path: now.size != then.size
        for path, then in entry.verified.items()
        if (now := Stamp.of(entry.path_of(path).stat())).modified_ns != then.modified_ns
    }
    # Weights of another size come with another config. Alone, they were cut or added to.
    shards = {shard.path for shard in entry.signed.manifest.shards}
    is_cut = location.format != "gguf" and saved.keys() <= shards and any(saved.values())
    return bool(saved) and not is_cut


def _adopt(kernel: inward.Kernel, location: Location, progress: inward.Progress) -> Entry:
    return register(kernel, evolve(attest(kernel, location, progress), automatic=True))


def _checked(kernel: inward.Kernel, entry: Entry, progress: inward.Progress) -> inward.Model:
    report = Checker(kernel).check(entry, "lazy", progress)
    if report.state != "ready":
        raise ModelError(
            f"The model {entry.name} is {report.state}: {report.reason}.",
            recovery=report.recovery,
            code=f"E_MODEL_{report.state.upper()}",
        )
    files = {file.path: entry.path_of(file.path) for file in report.files}
    path = _first_gguf(files) if report.format == "gguf" else entry.root
    return inward.Model(
        entry.name,
        id=report.id,
        format=report.format,
        path=path,
        files=tuple(files.values()),
        advice=advice_for(entry.name, entry.root),
    )


def _opened(location: Location) -> Path:
    files = {path: location.root / file.stored_as for path, file in location.files.items()}
    return _first_gguf(files) if location.format == "gguf" else location.root


def _first_gguf(files: dict[str, Path]) -> Path:
    return files[min(files, key=lambda path: (not path.startswith(GGUF_NAME), path))]
