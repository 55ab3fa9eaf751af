"""`inward mcp`."""

import json
import os
import signal
import threading
from argparse import ArgumentParser
from importlib.metadata import version
from typing import Any, TextIO

import anyio
from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

import inward
from inward.cli import Invocation
from inward.runs import current_run_id, inherited_run
from inward_ask import Host
from inward_mcp._tools import DEFINITIONS, Standing, Tools

_UPKEEP_SECONDS = 30


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--session", default="mcp", help="whose leases may be asked (default: %(default)s)"
    )


def run(call: Invocation) -> None:
    # The SDK reads its input on a thread that nothing can interrupt. We hold nothing to give back.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda received, _frame: os._exit(128 + received))
    kernel, standing = call.kernel, Standing(call.kernel, current_run_id())
    # MCP clients pass on only a few variables, and INWARD_RUN is not among them.
    if "INWARD_RUN" not in os.environ and (inherited := inherited_run()):
        home, run_id = inherited
        standing = Standing(
            kernel if home == kernel.home else inward.Kernel.load(home=home), run_id
        )
        if not call.args.home and not os.environ.get("INWARD_HOME"):
            kernel = standing.kernel
    with Host(kernel, use_server=True) as host:
        anyio.run(_serve, Tools(kernel, host, call.args.session, standing), call.output.stream)


async def _serve(tools: Tools, stdout: TextIO) -> None:
    async def list_tools(_context: Any, _params: Any) -> types.ListToolsResult:
        return types.ListToolsResult(tools=[types.Tool.model_validate(d) for d in DEFINITIONS])

    async def call_tool(_context: Any, params: types.CallToolRequestParams) -> types.CallToolResult:
        over = threading.Event()
        try:
            result = await anyio.to_thread.run_sync(
                tools.call, params.name, params.arguments or {}, over.is_set, abandon_on_cancel=True
            )
        except inward.InwardError as error:  # as a result, so that the model can read it
            return _result(error.as_data(), is_error=True)
        finally:
            over.set()
        return _result(result, is_error=False)

    async def keep_up() -> None:
        while True:
            await anyio.sleep(_UPKEEP_SECONDS)
            await anyio.to_thread.run_sync(tools.unload_idle)

    server: Server[Any] = Server(
        "inward", version=version("inward-mcp"), on_list_tools=list_tools, on_call_tool=call_tool
    )
    async with (
        stdio_server(stdout=anyio.wrap_file(stdout)) as (incoming, outgoing),
        anyio.create_task_group() as tasks,
    ):
        tasks.start_soon(keep_up)
        await server.run(incoming, outgoing, server.create_initialization_options())
        tasks.cancel_scope.cancel()


def _result(data: dict[str, Any], *, is_error: bool) -> types.CallToolResult:
    # A file's name that is not UTF-8 leaves lone surrogates, which the SDK could not send.
    text = json.dumps(data, ensure_ascii=False).encode(errors="replace").decode()
    content: list[types.ContentBlock] = [types.TextContent(type="text", text=text)]
    return types.CallToolResult(
        content=content, structured_content=json.loads(text), is_error=is_error
    )
