"""A conversation with tools, for a model that is to call none."""

from collections.abc import Sequence

from attrs import evolve

import inward
from inward.internalize import Message


class CannotCallToolsError(inward.UsageError):
    """Only a mounted model can say so."""

    def __init__(self, model: str) -> None:
        super().__init__(
            f"The model {model} cannot call tools here.",
            recovery="Use quick, good or a Qwen model.",
        )


def without_tool_turns(messages: Sequence[Message]) -> list[Message]:
    """What the tools gave stays, as if the user had quoted it."""
    names = {call.id: call.name for message in messages for call in message.tool_calls or ()}
    plain = []
    for message in messages:
        if message.role == "tool":
            name = names.get(message.call_id or "", "that was called")
            plain.append(Message("user", f'The tool {name} gave: "{message.content}"'))
        elif message.content or not message.tool_calls:
            plain.append(evolve(message, tool_calls=None))
    return plain
