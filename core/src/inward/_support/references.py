"""What a `"module:attribute"` string names."""

from importlib import import_module
from itertools import accumulate
from pkgutil import resolve_name
from typing import Any


def resolve(reference: str) -> Any:
    """Packages go first, or a thread that is in a package's `__init__` could deadlock with us."""
    for module in accumulate(reference.partition(":")[0].split("."), "{}.{}".format):
        import_module(module)
    return resolve_name(reference)
