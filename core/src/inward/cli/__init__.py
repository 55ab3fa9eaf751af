"""The command line, and what a plugin's command needs to behave like a built-in one."""

from typing import TYPE_CHECKING

from inward._lazy import lazy_exports
from inward._support.environment import extra_command, install_command
from inward.cli._invocation import Invocation, Output
from inward.cli._main import main
from inward.cli._names import offer_artifacts, offer_names
from inward.cli._options import (
    add_encoding_option,
    add_param_option,
    byte_size,
    moment,
    seconds,
    whole_number,
)

if TYPE_CHECKING:
    from inward.cli.commands.managing import find_plugin

__all__ = [
    "Invocation",
    "Output",
    "add_encoding_option",
    "add_param_option",
    "byte_size",
    "extra_command",
    "find_plugin",
    "install_command",
    "main",
    "moment",
    "offer_artifacts",
    "offer_names",
    "seconds",
    "whole_number",
]
__getattr__ = lazy_exports(["find_plugin"], f"{__name__}.commands.managing")
