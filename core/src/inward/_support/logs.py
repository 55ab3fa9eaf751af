"""Diagnostics, through the standard `logging`, which is imported only when there is one."""

from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from logging import Logger


@cache
def logger() -> "Logger":
    """The logger `inward`. It is silent until the program configures logging."""
    import logging

    found = logging.getLogger("inward")
    found.addHandler(logging.NullHandler())
    return found
