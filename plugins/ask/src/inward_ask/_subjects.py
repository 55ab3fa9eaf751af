"""What a question is about: an artifact, a file that fits the window, or a collection."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

from attrs import evolve, field, frozen

import inward
from inward import internalize
from inward.documents import Document
from inward.internalize import Message, Options
from inward_ask._choosing import Recipe, check_runtime, choose, describe
from inward_ask._copies import with_lasting_path, with_lasting_paths
from inward_ask._request import Paths, Request
from inward_ask.collections import Collection, find, for_sources
from inward_ask.collections._catalog import having, read_as, recipe_for


@frozen
class Subject:
    """An artifact's id, a document or a collection; and how it is or was read.

    Unless it `may_split`, a document that is too long for the model is refused. With `force`, the
    model answers even if nothing in the collection seems to. With `plain_question`, the question
    gets no quote from its own part, so that the next turn can go on from this turn's state.
    `artifact` is the one with that id, as it was verified.
    """

    what: str | Document | Collection
    recipe: Recipe
    may_split: bool = field(default=True, kw_only=True)
    force: bool = field(default=False, kw_only=True)
    plain_question: bool = field(default=False, kw_only=True)
    artifact: internalize.Artifact | None = field(default=None, kw_only=True, eq=False, repr=False)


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
    request = Request(
        (),
        sources=source,
        collection=collection,
        artifact_id=artifact_id,
        profile=profile,
        model=model,
        params=params,
        prefer=prefer,
        encoding=encoding,
    )
    return subject_of(kernel, request, progress, source if isinstance(source, Document) else None)


def subject_of(
    kernel: inward.Kernel,
    request: Request,
    progress: inward.Progress,
    opened: Document | None = None,
) -> Subject:
    """`opened` is the request's one source, if the caller has it at hand."""
    sources, encoding = request.sources, request.encoding
    if [sources or None, request.collection, request.artifact_id].count(None) != 2:
        raise inward.UsageError(
            "There must be one thing to ask.", recovery="Give --source, --collection or --id."
        )
    if request.artifact_id is not None:
        return _as_made(kernel, request, request.artifact_id, progress)
    choices: dict[str, Any] = {
        "profile": request.profile,
        "model": request.model,
        "params": request.params,
        "prefer": request.prefer,
        "progress": progress,
    }
    if request.collection is not None:
        found = read_as(find(kernel, request.collection), encoding)
    elif sources[1:] or os.path.isdir(os.path.expanduser(sources[0])):
        paths = with_lasting_paths(kernel, sources, progress)
        found = read_as(for_sources(kernel, paths, progress=progress), encoding)
        if found.automatic:  # its settings are for `--collection`, which names it
            return Subject(found, choose(kernel, **choices))
    else:
        document = with_lasting_path(kernel, opened or sources[0], encoding, progress)
        if not (known := having(kernel, [document.path])) or not known.too_long_for:
            _ = document.text
        recipe = choose(kernel, **choices)
        is_too_long = known is not None and _finding(document, recipe) in known.too_long_for
        return Subject(read_as(known, encoding) if known and is_too_long else document, recipe)
    return Subject(found, recipe_for(kernel, found, **choices))


def request_about(subject: Subject, messages: Sequence[Message], session: str) -> Request:
    """The request that would be settled as this subject."""
    what, recipe = subject.what, subject.recipe
    is_built = isinstance(what, str)
    return Request(
        messages,
        sources=what.path if isinstance(what, Document) else None,
        collection=what.name if isinstance(what, Collection) else None,
        artifact_id=what if isinstance(what, str) else None,
        encoding=None if isinstance(what, str) else what.encoding,
        model=recipe.model.name,
        profile=recipe.profile.name,
        params=recipe.options(Options()).params if is_built else recipe.params,
        force=subject.force,
        plain_question=subject.plain_question,
        session=session,
    )


def as_collection(
    kernel: inward.Kernel, subject: Subject, progress: inward.Progress
) -> Subject | None:
    """The subject of a document that proved too long for its model, if it may be split."""
    if not (isinstance(document := subject.what, Document) and subject.may_split):
        return None
    finding = _finding(document, subject.recipe)
    found = for_sources(kernel, [document.path], too_long_for=finding, progress=progress)
    return evolve(subject, what=read_as(found, document.encoding))


def _finding(document: Document, recipe: Recipe) -> str:
    """It holds for this content only, since the file may be shortened."""
    return f"{describe(recipe)} {document.hash[:16]}"


def _as_made(
    kernel: inward.Kernel, request: Request, artifact_id: str, progress: inward.Progress
) -> Subject:
    if request.is_leased:
        artifact = internalize.use(kernel, artifact_id, session=request.session or "")
    else:
        artifact = internalize.verify(kernel, artifact_id)
    made_by = artifact.manifest.internalizer_profile
    maker = internalize.profile_of(kernel, artifact.manifest)
    if request.profile not in (None, made_by, maker.name):
        raise inward.UsageError(
            f"{artifact_id} was made by the profile {made_by}, not {request.profile}.",
            recovery="Leave out --profile, or give --source.",
        )
    answering = internalize.answering_params(maker, artifact, request.params)
    check_runtime(kernel, maker)
    found = internalize.profile_and_model_of(
        kernel, artifact, model=request.model, progress=progress
    )
    return Subject(artifact_id, Recipe(*found, {**artifact.params, **answering}), artifact=artifact)
