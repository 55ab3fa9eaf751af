"""A part as an ordinary artifact."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

from attrs import evolve

import inward
from inward import internalize
from inward.internalize import Document, Message
from inward.storage import explaining_os_errors, write_file
from inward_ask._choosing import Recipe, choose
from inward_ask._leasing import Leased, lease_source
from inward_ask.collections._definition import Collection, part_path
from inward_ask.collections._index import Part
from inward_ask.collections._reading import halve, pick
from inward_ask.collections._splitting import hash_of

_SMALLEST_TO_HALVE = 300  # characters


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


@contextmanager
def lease_part(
    kernel: inward.Kernel,
    collection: Collection,
    messages: Sequence[Message],
    recipe: Recipe,
    *,
    session: str,
    progress: inward.Progress = inward.no_progress,
) -> Iterator[Leased | None]:
    """The artifact of the part that fits a conversation, or `None` if none does."""
    with ExitStack() as stack:
        while part := pick(kernel, collection, messages, progress=progress):
            with halving_if_too_long(kernel, collection, part):
                document, shown = document_of(kernel, part), under_own_name(progress, part)
                leased = stack.enter_context(
                    lease_source(kernel, document, recipe, session=session, progress=shown)
                )
                break
        yield evolve(leased, sources=(part.source,)) if part else None


@contextmanager
def halving_if_too_long(
    kernel: inward.Kernel, collection: Collection, part: Part
) -> Iterator[None]:
    """Swallow the refusal of a part that overfills the window, once it has been split."""
    try:
        yield
    except internalize.ContextLengthError:
        if len(part.text) < _SMALLEST_TO_HALVE:
            raise
        halve(kernel, collection, part)


@explaining_os_errors("write the part")
def document_of(kernel: inward.Kernel, part: Part) -> Document:
    """The part as a file in the home."""
    path, content = part_path(kernel, hash_of(part.text)), part.text.encode()
    with suppress(FileNotFoundError):
        if path.read_bytes() == content:
            return Document(kernel, path)
    write_file(path, content)
    return Document(kernel, path)


def under_own_name(progress: inward.Progress, part: Part) -> inward.Progress:
    """A profile knows only the part's file, whose name is a hash."""
    name = f"{hash_of(part.text)}.txt"

    def report(label: str, done: int = 0, total: int | None = None, *, unit: str = "") -> None:
        progress(label.replace(name, str(part.source)), done, total, unit=unit)

    return report
