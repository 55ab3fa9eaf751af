"""OpenAI's routes: the models, and chat completions."""

import os
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, aclosing
from typing import Any

from starlette.requests import Request
from starlette.responses import Response

import inward
from inward.internalize import NotAttachedError
from inward_ask import Ending
from inward_serve._errors import describe
from inward_serve._http import WhileConnected, encode, json_response, read_body, stream_response
from inward_serve._requests import ChatRequest
from inward_serve._server import Server

_EXTRAS = (
    "sources",
    "warnings",
    "fetched",
    "verdicts",
    "support",
    "support_reason",
    "stand_in",
    "withdrawn",
)


def models(_request: Request, server: Server) -> dict[str, Any]:
    offered = [
        {
            "id": offer.name,
            "object": "model",
            "created": int(offer.created_at.timestamp()) if offer.created_at else 0,
            "owned_by": "inward",
            "name": offer.title,
        }
        for offer in server._offers.offered()
    ]
    return {"object": "list", "data": offered}


def model(request: Request, server: Server) -> object:
    name = request.path_params["name"]
    for offered in models(request, server)["data"]:
        if offered["id"] == name:
            return offered
    raise NotAttachedError(f"There is no model {name!r:.80}.", recovery="See /v1/models.")


async def chat(request: Request, server: Server) -> Response:
    try:
        asked = await read_body(request, ChatRequest)
        messages, options = asked.conversation(), asked.options()
    except inward.InwardError as error:
        server._metrics.count_refusal(error)
        raise
    stream = server.stream(
        asked.model,
        messages,
        options,
        force=asked.force,
        only=asked.only,
        since=asked.since,
    )
    common = {
        "id": f"chatcmpl-{os.urandom(12).hex()}",
        "created": int(server.kernel.now().timestamp()),
        "model": asked.model,
    }

    async def respond(resources: AsyncExitStack) -> Response:
        await resources.enter_async_context(aclosing(stream))
        first = await anext(stream)  # so that a refusal still gets its own status
        if asked.stream:
            events = _events(common, first, stream, with_usage=asked.stream_options.include_usage)
            return stream_response(events, "text/event-stream")
        pieces, item = [], first
        while isinstance(item, str):
            pieces.append(item)
            item = await anext(stream)
        message = {"role": "assistant", "content": item.stand_in or "".join(pieces)}
        choice = _choice(item.stop_reason, message=message) | _extras(item)
        return json_response(
            {**common, "object": "chat.completion", **choice, "usage": _usage(item)}
        )

    return WhileConnected(respond)


async def _events(
    common: dict[str, Any],
    item: str | Ending,
    rest: AsyncIterator[str | Ending],
    *,
    with_usage: bool,
) -> AsyncIterator[str]:
    def chunk(fields: dict[str, Any]) -> str:
        return f"data: {encode({**common, 'object': 'chat.completion.chunk', **fields})}\n\n"

    yield chunk(_choice(None, delta={"role": "assistant", "content": ""}))
    try:
        while isinstance(item, str):
            yield chunk(_choice(None, delta={"content": item}))
            item = await anext(rest)
    except Exception as error:  # noqa: BLE001 - the status has gone out, so it travels as an event
        yield f"data: {encode(describe(error)[1])}\n\n"
    else:
        yield chunk(_choice(item.stop_reason, delta={}) | _extras(item))
        if with_usage:
            yield chunk({"choices": [], "usage": _usage(item)})
    yield "data: [DONE]\n\n"


def _choice(finish_reason: str | None, **content: object) -> dict[str, Any]:
    return {"choices": [{"index": 0, **content, "logprobs": None, "finish_reason": finish_reason}]}


def _extras(ending: Ending) -> dict[str, Any]:
    extras = {key: getattr(ending, key) for key in _EXTRAS}
    found = {"found": ending.found} if ending.collection or not ending.found else {}
    return found | {key: value for key, value in extras.items() if value}


def _usage(ending: Ending) -> dict[str, Any]:
    prompt = ending.tokens_reused + ending.tokens_computed
    return {
        "prompt_tokens": prompt,
        "completion_tokens": ending.tokens_generated,
        "total_tokens": prompt + ending.tokens_generated,
        "prompt_tokens_details": {"cached_tokens": ending.tokens_reused},
    }
