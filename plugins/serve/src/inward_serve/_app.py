"""The application: every declared route, behind one guard."""

from __future__ import annotations

from hmac import compare_digest
from inspect import isawaitable
from typing import TYPE_CHECKING

from starlette import routing
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.middleware.cors import CORSMiddleware
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import ASGIApp, Receive, Scope, Send

import inward
from inward_serve import Route
from inward_serve._errors import as_inward_error
from inward_serve._http import MAX_BODY_BYTES, error_response, json_response, too_large
from inward_serve._settings import LOOPBACK_NAMES

if TYPE_CHECKING:
    from inward_serve._server import Server

_OPEN_PATH = "/health"


def build_app(server: Server) -> ASGIApp:
    routes = []
    for route, plugin in server.kernel.providers(Route):
        try:
            routes.append(_mounted(route, server))
        except (AssertionError, ValueError) as error:  # how Starlette refuses a path
            server.kernel.report(plugin, f"route {route.name}: {error}")
    handlers = {HTTPException: lambda _request, error: error_response(error)}
    app = Starlette(routes=routes, exception_handlers=handlers)

    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        refusal = _refusal(Request(scope), server)
        if refusal:
            server._metrics.count_refusal(refusal)
        await (error_response(refusal) if refusal else app)(scope, receive, send)

    if not server.settings.allow_origins:
        return guarded
    # Outside the guard: a browser's preflight has no token, and a page must be able to read a 401.
    return CORSMiddleware(
        guarded,
        allow_origins=server.settings.allow_origins,
        allow_methods=["*"],
        allow_headers=["*"],
        allow_private_network=True,
    )


def _mounted(route: Route, server: Server) -> routing.Route:
    async def endpoint(request: Request) -> Response:
        try:
            result = await run_in_threadpool(route.handle, request, server)
            result = await result if isawaitable(result) else result
            return result if isinstance(result, Response) else json_response(result)
        except Exception as error:  # noqa: BLE001 - a route's failure costs only its request
            server._metrics.count_refusal(as_inward_error(error))
            return error_response(error)

    return routing.Route(route.path, endpoint, methods=[route.method])


def _refusal(request: Request, server: Server) -> inward.InwardError | None:
    path, headers = request.scope["path"], request.headers
    wanted = None if path == _OPEN_PATH else server.token
    scheme, _, given = headers.get("authorization", "").partition(" ")
    if wanted and not (
        scheme.lower() == "bearer" and compare_digest(given.strip().encode(), wanted.encode())
    ):
        return inward.InwardError(
            "The bearer token is missing or wrong.",
            recovery="`inward serve --print-token` shows it.",
            code="E_UNAUTHORIZED",
        )
    # Without a token, any web page could reach us through its visitor's browser.
    name = headers.get("host", "").rsplit(":", 1)[0].strip("[]")
    is_rebound = server._is_local and name not in (*LOOPBACK_NAMES, server._address.host)
    if not server.token and (is_rebound or "origin" in headers):
        return inward.InwardError(
            "A server without a token answers no web page, and no other host name.",
            recovery="Start it without --no-auth.",
            code="E_FOREIGN_ORIGIN",
        )
    return too_large() if int(headers.get("content-length", 0)) > MAX_BODY_BYTES else None
