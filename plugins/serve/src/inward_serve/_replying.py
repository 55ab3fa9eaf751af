"""Answers one of OpenAI's requests, whole or as a stream, in the shape that its route gives."""

from collections.abc import AsyncIterator, Iterator
from contextlib import AsyncExitStack, aclosing
from typing import Any, Protocol, TypeAlias

from starlette.requests import Request
from starlette.responses import Response

from inward_ask import Ending
from inward_serve._citing import cited, without_footer
from inward_serve._http import WhileConnected, json_response, read_body, stream_response
from inward_serve._requests import Asking
from inward_serve._server import Server

_Items: TypeAlias = AsyncIterator[str | Ending]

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


class Shape(Protocol):
    """One reply. All but `whole` give the lines of an event stream."""

    def __init__(self, asked: Any, created: int) -> None: ...
    def whole(self, text: str, ending: Ending) -> object: ...
    def opening(self) -> Iterator[str]: ...
    def piece(self, text: str) -> Iterator[str]: ...
    def closing(self, ending: Ending) -> Iterator[str]: ...
    def failure(self, error: Exception) -> Iterator[str]: ...


async def reply(
    request: Request, server: Server, kind: type[Asking], shaped: type[Shape]
) -> Response:
    asked = await read_body(request, kind)
    messages, options = asked.turns(), asked.options()
    stream = server.stream(
        asked.model,
        list(map(without_footer, messages)),
        options,
        force=asked.force,
        only=asked.only,
        since=asked.since,
        traceparent=request.headers.get("traceparent"),
    )
    is_cited = server.settings.cite and not (options.tools or options.schema)
    items = cited(stream) if is_cited else stream
    shape = shaped(asked, int(server.kernel.now().timestamp()))

    async def respond(resources: AsyncExitStack) -> Response:
        await resources.enter_async_context(aclosing(stream))
        pieces, item = [], await anext(items)  # so that a refusal still gets its own status
        if asked.stream:
            return stream_response(_lines(shape, item, items), "text/event-stream")
        while isinstance(item, str):
            pieces.append(item)
            item = await anext(items)
        return json_response(shape.whole(item.stand_in or "".join(pieces), item))

    return WhileConnected(respond)


async def _lines(shape: Shape, item: str | Ending, rest: _Items) -> AsyncIterator[str]:
    yield "".join(shape.opening())
    try:
        while isinstance(item, str):
            yield "".join(shape.piece(item))
            item = await anext(rest)
    except Exception as error:  # noqa: BLE001 - the status has gone out, so it travels as an event
        yield "".join(shape.failure(error))
    else:
        yield "".join(shape.closing(item))


def extras_of(ending: Ending) -> dict[str, Any]:
    """inward's own keys of a reply."""
    extras = {key: getattr(ending, key) for key in _EXTRAS}
    found = {"found": ending.found} if ending.collection or not ending.found else {}
    return found | {key: value for key, value in extras.items() if value}
