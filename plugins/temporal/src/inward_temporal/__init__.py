"""The assistant's engine for a fleet: Temporal keeps the sessions, and places their work."""

from collections.abc import Iterator

import inward
from inward_assistant import AssistantEngine

__all__: list[str] = []

_SIGNATURE = b"\x89inward carried 1\n"


@inward.hookimpl(optionalhook=True)
def inward_assistant_engines() -> Iterator[AssistantEngine]:
    yield AssistantEngine("temporal", f"{__name__}._engine:TemporalEngine", order=20)


@inward.hookimpl
def inward_sweepers() -> Iterator[inward.Sweeper]:
    yield inward.Sweeper("workspaces", f"{__name__}._workspaces:sweep", order=10)


@inward.hookimpl
def inward_document_readers() -> Iterator[inward.DocumentReader]:
    yield inward.DocumentReader(
        "carried",
        f"{__name__}._carrying:read",
        suffixes=(),
        signature=_SIGNATURE,
        description="a document's text, as a session brings it to a worker",
    )
