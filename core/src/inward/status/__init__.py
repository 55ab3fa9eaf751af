"""Where do I stand? Thirteen lines in a frozen order, then the plugins' lines."""

from inward.status._render import FIELDS, Status, render
from inward.status._situation import BackgroundWork, Child, Mode, Situation
from inward.status._tool import call_tool, tool_definition

__all__ = [
    "FIELDS",
    "BackgroundWork",
    "Child",
    "Mode",
    "Situation",
    "Status",
    "call_tool",
    "render",
    "tool_definition",
]
