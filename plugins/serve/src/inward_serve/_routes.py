"""The routes that need no model."""

from typing import Any

from attrs import field, frozen
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response

from inward import Capability
from inward.capabilities import advertise
from inward.conditions import as_prometheus, as_record, sense
from inward.internalize import NotAttachedError
from inward.status import Status
from inward_ask.retrieval import SearchResult
from inward_serve._http import read_body
from inward_serve._server import Server


@frozen(kw_only=True)
class _Search:
    collection: str
    query: str
    limit: int = 5
    only: list[str] = field(factory=list)
    since: str | None = None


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
    return await run_in_threadpool(
        server.search,
        asked.collection,
        asked.query,
        limit=asked.limit,
        only=asked.only,
        since=asked.since,
    )
