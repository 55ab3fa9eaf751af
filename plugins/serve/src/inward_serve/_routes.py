"""inward's own routes."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, aclosing

from attrs import evolve, field, frozen
from attrs.validators import matches_re, optional
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response

from inward import Capability
from inward.capabilities import advertise
from inward.conditions import as_prometheus, as_record, sense
from inward.internalize import Message, Options
from inward.status import Status
from inward_ask import Ending
from inward_ask.retrieval import SearchResult
from inward_serve._errors import as_inward_error
from inward_serve._http import WhileConnected, encode, read_body, stream_response
from inward_serve._outcomes import Outcome
from inward_serve._server import Server


@frozen(kw_only=True)
class _Relayed:
    artifact_id: str
    session: str
    messages: list[Message]
    options: Options
    model_id: str | None = field(default=None, validator=optional(matches_re("[0-9a-f]{16,}")))


@frozen(kw_only=True)
class _Search:
    collection: str
    query: str
    limit: int = 5


def health(_request: Request, server: Server) -> dict[str, object]:
    return {"status": "ok", "requests": server._answering.requests, **server._host.usage}


def status(_request: Request, server: Server) -> Status:
    return server._run.status(now=server.kernel.now(), ctx_limit=server._window)


def conditions(_request: Request, server: Server) -> dict[str, object]:
    return as_record(sense(server.kernel))


def metrics(_request: Request, server: Server) -> Response:
    own = server._metrics.text({"requests": server._answering.requests, **server._host.usage})
    text = as_prometheus(server.kernel) + own
    return Response(text, media_type="text/plain; version=0.0.4")


def capabilities(_request: Request, server: Server) -> list[Capability]:
    return advertise(server.kernel)


async def search(request: Request, server: Server) -> SearchResult:
    asked = await read_body(request, _Search)
    return await run_in_threadpool(server.search, asked.collection, asked.query, limit=asked.limit)


async def relay(request: Request, server: Server) -> Response:
    """For a `Host` in another process, under its own lease. One line of JSON for each event."""
    asked = await read_body(request, _Relayed)
    stream = server._answering.stream(
        lambda should_stop: server._host.generate(
            asked.artifact_id,
            asked.messages,
            evolve(asked.options, should_stop=should_stop),
            session=asked.session,
            model=asked.model_id,
        ),
        Outcome(asked.artifact_id, asked.messages, server.kernel.now()),
    )

    async def lines() -> AsyncIterator[str]:
        try:
            async for item in stream:
                yield encode({"ending" if isinstance(item, Ending) else "text": item}) + "\n"
        except Exception as error:  # noqa: BLE001 - the client raises it again
            yield encode(as_inward_error(error).as_data()) + "\n"

    async def respond(resources: AsyncExitStack) -> Response:
        await resources.enter_async_context(aclosing(stream))
        return stream_response(lines(), "application/x-ndjson")

    return WhileConnected(respond)
