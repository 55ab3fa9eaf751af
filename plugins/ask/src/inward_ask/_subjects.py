"""What a question is about: an artifact, a file that fits the window, or a collection."""

import os
import time
from collections.abc import Mapping
from typing import Any

from attrs import field, frozen

import inward
from inward import internalize
from inward.documents import Document
from inward_ask._choosing import Recipe, check_runtime, choose
from inward_ask._copies import with_lasting_path, with_lasting_paths
from inward_ask.collections import Collection, find, for_sources
from inward_ask.collections._catalog import Paths, as_paths, having, read_as, recipe_for

_FRESH_SECONDS = 0.1


@frozen
class Subject:
    """An artifact's id, a document or a collection; and how it is or was read.

    Unless it `may_split`, a document that is too long for the model is refused. With `force`, the
    model answers even if nothing in the collection seems to. With `plain_question`, the question
    gets no quote from its own part, so that the next turn can go on from this turn's state.
    """

    what: str | Document | Collection
    recipe: Recipe
    may_split: bool = field(default=True, kw_only=True)
    force: bool = field(default=False, kw_only=True)
    plain_question: bool = field(default=False, kw_only=True)
    _found_at: float = field(factory=time.monotonic, init=False, eq=False, repr=False)


def just_verified(subject: Subject) -> inward.Model | None:
    """The subject's model, unless it was resolved too long ago to go unchecked."""
    is_fresh = time.monotonic() - subject._found_at < _FRESH_SECONDS
    return subject.recipe.model if is_fresh else None


def find_subject(
    kernel: inward.Kernel,
    *,
    source: Paths | None = None,
    collection: str | None = None,
    artifact_id: str | None = None,
    profile: str | None = None,
    model: str | None = None,
    params: Mapping[str, Any] | None = None,
    prefer: str | None = None,
    encoding: str | None = None,
    progress: inward.Progress = inward.no_progress,
) -> Subject:
    """Settle what is asked. A bad source or artifact is refused before any model is fetched.

    If no profile is named, the one to `prefer` is tried first. The source `-` is standard input.
    `encoding` is as for `Document`. Raises `UsageError` unless exactly one thing is named, and
    otherwise as `ask` does.
    """
    sources = as_paths(source or ())
    if [sources or None, collection, artifact_id].count(None) != 2:
        raise inward.UsageError(
            "There must be one thing to ask.", recovery="Give --source, --collection or --id."
        )
    if artifact_id is not None:
        return Subject(
            artifact_id, _as_made(kernel, artifact_id, profile, model, params or {}, progress)
        )
    wishes: dict[str, Any] = {
        "profile": profile,
        "model": model,
        "params": params,
        "prefer": prefer,
        "progress": progress,
    }
    if collection is not None:
        found = read_as(find(kernel, collection), encoding)
    elif sources[1:] or os.path.isdir(os.path.expanduser(sources[0])):
        sources = with_lasting_paths(kernel, sources)
        found = read_as(for_sources(kernel, sources, progress=progress), encoding)
        if found.automatic:  # its settings are for `--collection`, which names it
            return Subject(found, choose(kernel, **wishes))
    else:
        document = with_lasting_path(kernel, sources[0], encoding)
        if not (known := having(kernel, [document.path])) or not known.too_long_for:
            _ = document.text
        recipe = choose(kernel, **wishes)
        is_too_long = known is not None and _finding(document, recipe) in known.too_long_for
        return Subject(read_as(known, encoding) if known and is_too_long else document, recipe)
    return Subject(found, recipe_for(kernel, found, **wishes))


def as_collection(
    kernel: inward.Kernel, document: Document, recipe: Recipe, progress: inward.Progress
) -> Collection:
    """The collection of a document that is too long for the recipe's model."""
    finding = _finding(document, recipe)
    found = for_sources(kernel, [document.path], too_long_for=finding, progress=progress)
    return read_as(found, document.encoding)


def _finding(document: Document, recipe: Recipe) -> str:
    """It holds for this content only, since the file may be shortened."""
    params = map(str, sorted(recipe.params.items()))
    return " ".join([recipe.profile.name, recipe.model.name, *params, document.hash[:16]])


def _as_made(
    kernel: inward.Kernel,
    artifact_id: str,
    profile: str | None,
    model: str | None,
    params: Mapping[str, Any],
    progress: inward.Progress,
) -> Recipe:
    artifact = internalize.verify(kernel, artifact_id)
    made_by = artifact.manifest.internalizer_profile
    maker = internalize.profile_of(kernel, artifact.manifest)
    if profile not in (None, made_by, maker.name):
        raise inward.UsageError(
            f"{artifact_id} was made by the profile {made_by}, not {profile}.",
            recovery="Leave out --profile, or give --source.",
        )
    answering = internalize.answering_params(maker, artifact, params)
    check_runtime(kernel, maker)
    found = internalize.profile_and_model_of(kernel, artifact, model=model, progress=progress)
    return Recipe(*found, {**artifact.params, **answering})
