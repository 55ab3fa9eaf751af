"""The status as a model's tool."""

import json
from collections.abc import Callable, Mapping
from typing import Any, Literal, TypeAlias

from inward._errors import UsageError
from inward.status._render import Status

ToolShape: TypeAlias = Literal["openai", "openai-responses", "anthropic", "mcp"]

TOOL_NAME = "status"
_DESCRIPTION = (
    "Where you stand right now. Read-only and free: call it rather than guess. One fact a line: "
    "who (whom you work for), addr (your address), mode (how you may work), ctx (your last "
    "prompt's tokens / your window), trust, write_domain (with its locks), worktree (your folder "
    "and its size), signals_pending, children (live runs that you started), now (UTC), "
    "provider_mode, neighbours (other runs that were live at your start), backlog (background "
    "work). Plugins may append lines."
)


def tool_definition(shape: ToolShape) -> dict[str, Any]:
    """The tool's definition for one API. `openai` is that of Chat Completions.

    Raises `UsageError` for an unknown shape.
    """
    named = {"name": TOOL_NAME, "description": _DESCRIPTION}
    nothing = {"type": "object", "properties": {}, "required": [], "additionalProperties": False}
    hints = {"readOnlyHint": True, "openWorldHint": False}
    shapes: dict[str, dict[str, Any]] = {
        "openai": {"type": "function", "function": named | {"parameters": nothing}},
        "openai-responses": {"type": "function", **named, "parameters": nothing, "strict": True},
        "anthropic": named | {"input_schema": nothing},
        "mcp": named | {"inputSchema": nothing, "annotations": hints},
    }
    if shape not in shapes:
        raise UsageError(f"{shape!r} is no tool shape.", recovery=f"Use {', '.join(shapes)}.")
    return shapes[shape]


def call_tool(
    name: str, arguments: str | Mapping[str, Any] | None, status: Callable[[], Status]
) -> dict[str, str]:
    """Answer a model's call with `{"text": ...}`. The arguments may still be JSON text.

    Raises `UsageError` for another tool's name, or for any argument.
    """
    if name != TOOL_NAME:
        raise UsageError(
            f"There is no tool {name!r:.80}.", recovery=f"Call the tool `{TOOL_NAME}`, with {{}}."
        )
    try:
        given = json.loads(arguments.strip() or "{}") if isinstance(arguments, str) else arguments
    except (ValueError, RecursionError):
        given = arguments
    if given not in (None, {}):
        raise UsageError(f"The tool {name} takes no arguments.", recovery="Call it with {}.")
    return {"text": status().text}
