"""The assistant's engine for a fleet: Temporal keeps the sessions, and places their work."""

from collections.abc import Iterator

import inward
from inward_assistant import AssistantEngine

__all__: list[str] = []


@inward.hookimpl(optionalhook=True)
def inward_assistant_engines() -> Iterator[AssistantEngine]:
    yield AssistantEngine("temporal", f"{__name__}._engine:TemporalEngine", order=20)
