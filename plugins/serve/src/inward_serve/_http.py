"""Reading a request, and answering it for as long as its client stays."""

import json
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack
from typing import Any, TypeVar

import anyio
from starlette.requests import Request
from starlette.responses import Response, StreamingResponse
from starlette.types import Receive, Scope, Send

import inward
from inward.storage import from_data, to_data
from inward_serve._errors import describe

T = TypeVar("T")

MAX_BODY_BYTES = 4 << 20


def encode(data: object) -> str:
    """Records as one line of ASCII, which no text in them can break."""
    return json.dumps(to_data(data), separators=(",", ":"))


def json_response(data: object, status: int = 200) -> Response:
    return Response(encode(data), status, media_type="application/json")


def error_response(error: Exception) -> Response:
    status, body = describe(error)
    response = json_response(body, status)
    if status == 401:
        response.headers["WWW-Authenticate"] = "Bearer"
    return response


def stream_response(lines: AsyncIterator[str], media_type: str) -> Response:
    return StreamingResponse(lines, media_type=media_type, headers={"Cache-Control": "no-cache"})


async def read_body(request: Request, shape: type[T]) -> T:
    """The body as a record. A key that is null counts as left out."""
    content = bytearray()
    async for chunk in request.stream():
        content += chunk
        if len(content) > MAX_BODY_BYTES:
            raise too_large()
    try:
        data = json.loads(content, object_hook=_without_nulls)
        json.dumps(data, ensure_ascii=False, allow_nan=False).encode()  # no lone surrogate, no NaN
        return from_data(data, shape)
    except (ValueError, RecursionError) as error:
        raise inward.UsageError(
            f"The request's body is wrong: {error}.", recovery="Send JSON of the documented shape."
        ) from None


def too_large() -> inward.InwardError:
    return inward.InwardError(
        f"The request's body has more than {MAX_BODY_BYTES:,} bytes.",
        recovery="Send fewer or shorter messages.",
        code="E_BODY_TOO_LARGE",
    )


def _without_nulls(data: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in data.items() if value is not None}


class WhileConnected(Response):
    """Makes and sends a response, and drops both the moment that the client hangs up.

    `respond` gets a stack that is closed in either case.
    """

    def __init__(self, respond: Callable[[AsyncExitStack], Awaitable[Response]]) -> None:
        self._respond = respond

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def watch() -> None:
            while (await receive())["type"] != "http.disconnect":
                pass
            tasks.cancel_scope.cancel()

        async with AsyncExitStack() as resources, anyio.create_task_group() as tasks:
            tasks.start_soon(watch)
            try:
                response = await self._respond(resources)
            except Exception as error:  # noqa: BLE001 - every failure gets OpenAI's shape
                response = error_response(error)
            await response(scope, receive, send)
            tasks.cancel_scope.cancel()
