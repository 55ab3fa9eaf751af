"""`/v1/chat/completions`."""

import os
from collections.abc import Iterator
from typing import Any, Literal

from attrs import evolve, field, frozen
from starlette.requests import Request
from starlette.responses import Response

from inward.internalize import Message, Options, Tool, ToolCall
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

MAX_STOPS, MAX_STOP_CHARACTERS = 16, 1000
_DONE = "data: [DONE]\n\n"


async def chat(request: Request, server: Server) -> Response:
    return await reply(request, server, _Asked, _Reply)


@frozen
class _Offered:
    type: Literal["function"]
    function: Tool


@frozen
class _Called:
    id: str
    function: ToolCall


@frozen
class _Turn:
    role: Literal["system", "developer", "user", "assistant", "tool"]
    content: Any = ""
    tool_calls: list[_Called] = field(factory=list)
    tool_call_id: str | None = None


@frozen
class _StreamOptions:
    include_usage: bool = False


@frozen
class _ResponseFormat(Form):
    json_schema: Form = field(factory=Form)


@frozen(kw_only=True)
class _Asked(Asking):
    messages: list[_Turn]
    tools: list[_Offered] = field(factory=list)
    stream_options: _StreamOptions = _StreamOptions()
    max_tokens: int = DEFAULT_MAX_TOKENS
    max_completion_tokens: int | None = None
    top_k: int = 0
    frequency_penalty: float = 0.0
    presence_penalty: float = 0.0
    seed: int | None = None
    stop: Any = field(factory=list)
    n: int = 1
    logprobs: bool = False
    logit_bias: dict[str, Any] = field(factory=dict)
    response_format: _ResponseFormat = _ResponseFormat()

    def __attrs_post_init__(self) -> None:
        refuse_unsupported(
            {
                "n other than 1": self.n != 1,
                "logprobs": self.logprobs,
                "logit_bias": self.logit_bias,
            }
        )

    def options(self) -> Options:
        limit = (
            self.max_tokens if self.max_completion_tokens is None else self.max_completion_tokens
        )
        return self._options(
            Form(self.response_format.type, self.response_format.json_schema.schema),
            [offered.function for offered in self.tools],
            max_tokens=DEFAULT_MAX_TOKENS if limit == -1 else limit,  # llama.cpp's "no limit"
            top_k=max(self.top_k, 0),
            frequency_penalty=self.frequency_penalty,
            presence_penalty=self.presence_penalty,
            seed=self.seed,
            stop=self._stops(),
        )

    def _messages(self) -> Iterator[Message]:
        for turn in self.messages:
            calls = tuple(evolve(call.function, id=call.id) for call in turn.tool_calls) or None
            yield message_of(turn.role, turn.content, tool_calls=calls, call_id=turn.tool_call_id)

    def _stops(self) -> tuple[str, ...]:
        stops = [self.stop] if isinstance(self.stop, str) else self.stop
        is_fit = isinstance(stops, list) and len(stops) <= MAX_STOPS
        if is_fit and all(isinstance(s, str) and len(s) <= MAX_STOP_CHARACTERS for s in stops):
            return tuple(stops)
        raise wrong(f"stop takes up to {MAX_STOPS} strings of {MAX_STOP_CHARACTERS} characters")


class _Reply:
    def __init__(self, asked: _Asked, created: int) -> None:
        self._with_usage = asked.stream_options.include_usage
        self._head = {
            "id": f"chatcmpl-{os.urandom(12).hex()}",
            "created": created,
            "model": asked.model,
        }

    def whole(self, text: str, ending: Ending) -> object:
        message: dict[str, Any] = {"role": "assistant", "content": text}
        if ending.tool_calls:
            message |= {"content": text or None, "tool_calls": list(map(_call, ending.tool_calls))}
        choice = _choice(_finish_reason(ending), message=message) | extras_of(ending)
        return {**self._head, "object": "chat.completion", **choice, "usage": _usage(ending)}

    def opening(self) -> Iterator[str]:
        yield self._chunk(_choice(None, delta={"role": "assistant", "content": ""}))

    def piece(self, text: str) -> Iterator[str]:
        yield self._chunk(_choice(None, delta={"content": text}))

    def closing(self, ending: Ending) -> Iterator[str]:
        for index, call in enumerate(ending.tool_calls):
            yield self._chunk(_choice(None, delta={"tool_calls": [{"index": index} | _call(call)]}))
        yield self._chunk(_choice(_finish_reason(ending), delta={}) | extras_of(ending))
        if self._with_usage:
            yield self._chunk({"choices": [], "usage": _usage(ending)})
        yield _DONE

    def failure(self, error: Exception) -> Iterator[str]:
        yield f"data: {encode(describe(error)[1])}\n\n"
        yield _DONE

    def _chunk(self, fields: dict[str, Any]) -> str:
        return f"data: {encode({**self._head, 'object': 'chat.completion.chunk', **fields})}\n\n"


def _call(call: ToolCall) -> dict[str, Any]:
    function = {"name": call.name, "arguments": call.arguments}
    return {"id": call.id, "type": "function", "function": function}


def _finish_reason(ending: Ending) -> str:
    return "tool_calls" if ending.tool_calls else ending.stop_reason


def _choice(finish_reason: str | None, **content: object) -> dict[str, Any]:
    return {"choices": [{"index": 0, **content, "logprobs": None, "finish_reason": finish_reason}]}


def _usage(ending: Ending) -> dict[str, Any]:
    prompt = ending.tokens_reused + ending.tokens_computed
    return {
        "prompt_tokens": prompt,
        "completion_tokens": ending.tokens_generated,
        "total_tokens": prompt + ending.tokens_generated,
        "prompt_tokens_details": {"cached_tokens": ending.tokens_reused},
    }
