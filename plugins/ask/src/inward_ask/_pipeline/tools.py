"""A conversation with tools, for a model that is to call none."""

from attrs import evolve

import inward
from inward.internalize import Message
from inward_ask._request import Request


class CannotCallToolsError(inward.UsageError):
    """Only a mounted model can say so."""

    def __init__(self, model: str) -> None:
        super().__init__(
            f"The model {model} cannot call tools here.",
            recovery="Use quick, good or a Qwen model, or the profile endpoint.",
        )


def without_tools(request: Request) -> Request:
    """What the tools gave earlier stays, among the instructions."""
    names = {call.id: call.name for m in request.messages for call in m.tool_calls or ()}
    messages = []
    for message in request.messages:
        if message.role == "tool":
            name = names.get(message.call_id or "", "that was called")
            messages.append(Message("system", f"The tool {name} gave: {message.content}"))
        elif message.content or not message.tool_calls:
            messages.append(evolve(message, tool_calls=None))
    options = evolve(request.options, tools=None, must_call=None)
    return evolve(request, messages=messages, options=options)
