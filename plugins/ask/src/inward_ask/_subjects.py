"""What a question is about: an artifact, a file that fits the window, or a collection."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

from attrs import frozen

import inward
from inward import internalize
from inward.internalize import Message
from inward_ask._choosing import Recipe, choose, loader_of
from inward_ask._leasing import Leased, lease_source
from inward_ask.collections import Collection, find, for_sources
from inward_ask.collections._artifacts import lease_part, recipe_for
from inward_ask.collections._catalog import Paths, as_paths, having, remember


@frozen
class Subject:
    """An artifact's id, a document or a collection; and how it is or was read."""

    what: str | internalize.Document | Collection
    recipe: Recipe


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
        if found.automatic:  # what it was last asked with is for `--collection`, not for this
            return Subject(remember(kernel, found, recipe := choose(kernel, **wishes)), recipe)
    else:
        document, known = internalize.Document(kernel, sources[0]), having(kernel, sources)
        if not known:
            _ = document.text
        recipe = choose(kernel, **wishes)
        return Subject(known if known and _key(recipe) in known.too_long_for else document, recipe)
    return Subject(found, recipe_for(kernel, found, **wishes))


@contextmanager
def lease_subject(
    kernel: inward.Kernel,
    subject: Subject,
    messages: Sequence[Message],
    *,
    session: str,
    progress: inward.Progress = inward.no_progress,
) -> Iterator[tuple[Leased | None, Collection | None]]:
    """What answers the messages, if anything does, and the collection if it is from one."""
    what, recipe = subject.what, subject.recipe
    with ExitStack() as stack:
        if isinstance(what, str):
            leased = Leased(
                lease=stack.enter_context(internalize.Lease(kernel, what, session=session))
            )
        elif isinstance(what, internalize.Document):
            try:
                leased = stack.enter_context(
                    lease_source(kernel, what, recipe, session=session, progress=progress)
                )
            except internalize.ContextLengthError:
                what = for_sources(
                    kernel, [what.path], too_long_for=_key(recipe), progress=progress
                )
                what = remember(kernel, what, recipe) if what.automatic else what
        if isinstance(what, Collection):
            part = lease_part(kernel, what, messages, recipe, session=session, progress=progress)
            yield stack.enter_context(part), what
        else:
            yield leased, None


def nothing_matches(collection: Collection) -> str:
    """The answer to a question of which no word is found."""
    return f"Nothing in {collection.name} matches that question. Try words that its files use."


def _key(recipe: Recipe) -> str:
    return " ".join(
        [recipe.profile.name, recipe.model.name, *map(str, sorted(recipe.params.items()))]
    )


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
