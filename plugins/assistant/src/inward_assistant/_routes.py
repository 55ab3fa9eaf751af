"""The assistant on `inward serve`, behind that server's token."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response

from inward_assistant._assistant import Assistant, report
from inward_assistant._definition import Definition

if TYPE_CHECKING:
    from inward_serve import Server


def describe(_request: Request, server: Server) -> object:
    return Assistant(server.kernel).describe()


def document(_request: Request, _server: Server) -> Response:
    return Response(Definition.shipped().text, media_type="application/toml")


async def start(request: Request, server: Server) -> object:
    inputs = await server.read_body(request, dict[str, Any])

    def begin() -> object:
        assistant = Assistant(server.kernel)
        begun = assistant.start(inputs, is_remote=True)
        return report(begun, assistant.warnings(begun))

    return await run_in_threadpool(begin)


async def signal(request: Request, server: Server) -> object:
    fields, names = await server.read_body(request, dict[str, Any]), request.path_params

    def send() -> object:
        assistant = Assistant(server.kernel)
        after = assistant.signal(names["id"], names["name"], fields)
        return report(after, assistant.warnings(after))

    return await run_in_threadpool(send)


def query(request: Request, server: Server) -> object:
    return Assistant(server.kernel).query(request.path_params["id"], request.path_params["name"])


def session(request: Request, server: Server) -> object:
    return report(Assistant(server.kernel).session(request.path_params["id"]))
