"""`/v1/responses`, as far as agents' frameworks need it. No response is stored."""

import os
from collections.abc import Iterator
from itertools import count
from typing import Any, Literal

from attrs import field, frozen
from starlette.requests import Request
from starlette.responses import Response

from inward.internalize import Message, Options, Tool, ToolCall
from inward.storage import from_data
from inward_ask import Ending
from inward_serve._errors import describe
from inward_serve._http import encode
from inward_serve._replying import extras_of, reply
from inward_serve._requests import (
    DEFAULT_MAX_TOKENS,
    Asking,
    Form,
    message_of,
    refuse_unsupported,
    wrong,
)
from inward_serve._server import Server


async def responses(request: Request, server: Server) -> Response:
    return await reply(request, server, _Asked, _Reply)


@frozen
class _Offered(Tool):
    type: Literal["function"] = "function"


@frozen
class _Item:
    type: Literal["message", "function_call", "function_call_output", "reasoning"] = "message"
    role: Literal["system", "developer", "user", "assistant"] = "user"
    content: Any = ""
    call_id: str = ""
    name: str = ""
    arguments: str = "{}"
    output: Any = ""


@frozen
class _Text:
    format: Form = field(factory=Form)


@frozen(kw_only=True)
class _Asked(Asking):
    input: Any
    instructions: str = ""
    tools: list[_Offered] = field(factory=list)
    max_output_tokens: int = DEFAULT_MAX_TOKENS
    text: _Text = _Text()
    previous_response_id: str = ""
    background: bool = False
    conversation: Any = None

    def __attrs_post_init__(self) -> None:
        refuse_unsupported(
            {
                "previous_response_id; send the whole input": self.previous_response_id,
                "conversation; send the whole input": self.conversation,
                "background": self.background,
            }
        )

    def options(self) -> Options:
        tools = [Tool(tool.name, tool.description, tool.parameters) for tool in self.tools]
        return self._options(self.text.format, tools, max_tokens=self.max_output_tokens)

    def _messages(self) -> list[Message]:
        given = [{"content": self.input}] if isinstance(self.input, str) else self.input
        try:
            items = from_data(given, list[_Item])
        except ValueError as error:
            raise wrong(f"The input is wrong: {error}") from None
        messages = [Message("system", self.instructions)] if self.instructions else []
        for item in items:
            if item.type == "message":
                messages.append(message_of(item.role, item.content))
            elif item.type == "function_call_output":
                messages.append(message_of("tool", item.output, call_id=item.call_id))
            elif item.type == "function_call":  # it belongs to the assistant's turn before it
                has_turn = messages and messages[-1].role == "assistant"
                turn = messages.pop() if has_turn else Message("assistant", "")
                calls = *(turn.tool_calls or ()), ToolCall(item.name, item.arguments, item.call_id)
                messages.append(Message("assistant", turn.content, tool_calls=calls))
        return messages


class _Reply:
    def __init__(self, asked: _Asked, created: int) -> None:
        self._numbers, self._text = count(), ""
        self._place = {"item_id": f"msg_{os.urandom(12).hex()}", "output_index": 0}
        self._head = {
            "id": f"resp_{os.urandom(12).hex()}",
            "object": "response",
            "created_at": created,
            "model": asked.model,
            "status": "in_progress",
            "output": [],
            "tools": asked.tools,
            "tool_choice": asked.tool_choice,
            "parallel_tool_calls": asked.parallel_tool_calls,
        }

    def whole(self, text: str, ending: Ending) -> dict[str, Any]:
        said = [self._message(text)] if text or not ending.tool_calls else []
        is_cut = ending.stop_reason == "length" and not ending.tool_calls
        return self._head | {
            "status": "incomplete" if is_cut else "completed",
            "incomplete_details": {"reason": "max_output_tokens"} if is_cut else None,
            "output": [*said, *map(_call, ending.tool_calls)],
            "usage": _usage(ending),
            **extras_of(ending),
        }

    def opening(self) -> Iterator[str]:
        yield self._event("created", response=self._head)

    def piece(self, text: str) -> Iterator[str]:
        place = self._place | {"content_index": 0}
        if not self._text:
            empty = self._message("") | {"status": "in_progress", "content": []}
            yield self._event("output_item.added", output_index=0, item=empty)
            yield self._event("content_part.added", **place, part=_part(""))
        self._text += text
        yield self._event("output_text.delta", **place, delta=text, logprobs=[])

    def closing(self, ending: Ending) -> Iterator[str]:
        if text := self._text:
            place = self._place | {"content_index": 0}
            yield self._event("output_text.done", **place, text=text, logprobs=[])
            yield self._event("content_part.done", **place, part=_part(text))
            yield self._event("output_item.done", output_index=0, item=self._message(text))
        for index, call in enumerate(map(_call, ending.tool_calls), start=int(bool(text))):
            place, arguments = {"item_id": call["id"], "output_index": index}, call["arguments"]
            begun = call | {"arguments": "", "status": "in_progress"}
            yield self._event("output_item.added", output_index=index, item=begun)
            yield self._event("function_call_arguments.delta", **place, delta=arguments)
            yield self._event(
                "function_call_arguments.done", **place, name=call["name"], arguments=arguments
            )
            yield self._event("output_item.done", output_index=index, item=call)
        response = self.whole(text, ending)
        yield self._event(response["status"], response=response)

    def failure(self, error: Exception) -> Iterator[str]:
        why = {"code": "server_error", "message": describe(error)[1]["error"]["message"]}
        yield self._event("failed", response=self._head | {"status": "failed", "error": why})

    def _message(self, text: str) -> dict[str, Any]:
        facts = {"id": self._place["item_id"], "role": "assistant", "status": "completed"}
        return {"type": "message", **facts, "content": [_part(text)]}

    def _event(self, kind: str, **fields: object) -> str:
        data = {"type": f"response.{kind}", "sequence_number": next(self._numbers), **fields}
        return f"event: response.{kind}\ndata: {encode(data)}\n\n"


def _part(text: str) -> dict[str, Any]:
    return {"type": "output_text", "text": text, "annotations": []}


def _call(call: ToolCall) -> dict[str, Any]:
    return {
        "type": "function_call",
        "id": f"fc_{call.id}",
        "call_id": call.id,
        "name": call.name,
        "arguments": call.arguments,
        "status": "completed",
    }


def _usage(ending: Ending) -> dict[str, Any]:
    prompt = ending.tokens_reused + ending.tokens_computed
    return {
        "input_tokens": prompt,
        "input_tokens_details": {"cached_tokens": ending.tokens_reused, "cache_write_tokens": 0},
        "output_tokens": ending.tokens_generated,
        "output_tokens_details": {"reasoning_tokens": 0},
        "total_tokens": prompt + ending.tokens_generated,
    }
