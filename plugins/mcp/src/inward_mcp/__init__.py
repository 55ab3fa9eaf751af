"""Serves inward's outputs as tools over the Model Context Protocol."""

from collections.abc import Iterator

import inward

__all__: list[str] = []


@inward.hookimpl
def inward_commands() -> Iterator[inward.Command]:
    yield inward.Command(
        "mcp",
        f"{__name__}._command:run",
        configure=f"{__name__}._command:configure",
        description="answer an MCP host, over stdio",
        order=7,
        section="asking",
        piped="text",
    )
