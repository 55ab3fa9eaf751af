"""What a question is about: an artifact, a file that fits the window, or a collection."""

import os
from collections.abc import Mapping
from typing import Any

from attrs import field, frozen

import inward
from inward import internalize
from inward.documents import Document
from inward_ask._choosing import Recipe, choose, loader_of
from inward_ask.collections import Collection, find, for_sources
from inward_ask.collections._catalog import Paths, as_paths, having, recipe_for


@frozen
class Subject:
    """An artifact's id, a document or a collection; and how it is or was read.

    Unless it `may_split`, a document that is too long for the model is refused.
    """

    what: str | Document | Collection
    recipe: Recipe
    may_split: bool = field(default=True, kw_only=True)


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
    progress: inward.Progress = inward.no_progress,
) -> Subject:
    """Settle what is asked. A bad source or artifact is refused before any model is fetched.

    If no profile is named, the one to `prefer` is tried first.
    """
    sources = as_paths(source or ())
    if [sources or None, collection, artifact_id].count(None) != 2:
        raise inward.UsageError(
            "There must be one thing to ask.", recovery="Give --source, --collection or --id."
        )
    if params and artifact_id:
        raise inward.UsageError(
            "An existing artifact's parameters are fixed.", recovery="Use --param with --source."
        )
    if artifact_id is not None:
        return Subject(artifact_id, _as_made(kernel, artifact_id, profile, model, progress))
    wishes: dict[str, Any] = {
        "profile": profile,
        "model": model,
        "params": params,
        "prefer": prefer,
        "progress": progress,
    }
    if collection is not None:
        found = find(kernel, collection)
    elif sources[1:] or os.path.isdir(os.path.expanduser(sources[0])):
        found = for_sources(kernel, sources, progress=progress)
        if found.automatic:  # its settings are for `--collection`, which names it
            return Subject(found, choose(kernel, **wishes))
    else:
        document = sources[0] if isinstance(sources[0], Document) else Document(kernel, sources[0])
        if not (known := having(kernel, sources)) or not known.too_long_for:
            _ = document.text
        recipe = choose(kernel, **wishes)
        is_too_long = known is not None and _finding(document, recipe) in known.too_long_for
        return Subject(known if known and is_too_long else document, recipe)
    return Subject(found, recipe_for(kernel, found, **wishes))


def as_collection(
    kernel: inward.Kernel, document: Document, recipe: Recipe, progress: inward.Progress
) -> Collection:
    """The collection of a document that is too long for the recipe's model."""
    finding = _finding(document, recipe)
    return for_sources(kernel, [document.path], too_long_for=finding, progress=progress)


def _finding(document: Document, recipe: Recipe) -> str:
    """It holds for this content only, since the file may be shortened."""
    params = map(str, sorted(recipe.params.items()))
    return " ".join([recipe.profile.name, recipe.model.name, *params, document.hash[:16]])


def _as_made(
    kernel: inward.Kernel,
    artifact_id: str,
    profile: str | None,
    model: str | None,
    progress: inward.Progress,
) -> Recipe:
    artifact = internalize.verify(kernel, artifact_id)
    made_by = artifact.manifest.internalizer_profile
    if profile not in (None, made_by):
        raise inward.UsageError(
            f"{artifact_id} was made by the profile {made_by}, not {profile}.",
            recovery="Leave out --profile, or give --source.",
        )
    loader_of(kernel, internalize.find_profile(kernel, made_by))
    found = internalize.profile_and_model_of(kernel, artifact, model=model, progress=progress)
    return Recipe(*found, artifact.params)
