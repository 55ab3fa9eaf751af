"""JSON files that a user hands to a command."""

import json
import os
from typing import Any, TypeVar

from inward._errors import UsageError
from inward.storage._records import from_data

T = TypeVar("T")

MAX_INPUT_BYTES = 64 << 20


def read_input(path: str | os.PathLike[str]) -> bytes:
    """The content of a file, or of standard input for `-`.

    Raises `InwardError` if it cannot be read, or is too large.
    """
    try:
        with open(0 if path == "-" else path, "rb", closefd=path != "-") as file:
            content = file.read(MAX_INPUT_BYTES + 1)
    except OSError as error:
        raise bad_input(path, str(error.strerror)) from None
    if len(content) > MAX_INPUT_BYTES:
        raise bad_input(path, f"it has more than {MAX_INPUT_BYTES:,} bytes")
    return content


def read_input_records(
    path: str | os.PathLike[str], shape: type[T], *, forbid_unknown: bool = False
) -> list[T]:
    """A JSON list of records, or a single one. `forbid_unknown` makes a stray key an error.

    Raises `InwardError` if it cannot be read, or is of another shape.
    """
    try:
        data = json.loads(read_input(path))
        shapes: Any = list[shape]  # type: ignore[valid-type]
        if isinstance(data, list):
            records: list[T] = from_data(data, shapes, forbid_unknown=forbid_unknown)
            return records
        return [from_data(data, shape, forbid_unknown=forbid_unknown)]
    except (ValueError, RecursionError) as error:
        raise bad_input(path, str(error)) from None


def bad_input(path: str | os.PathLike[str], reason: str) -> UsageError:
    """The refusal of such a file."""
    name = "standard input" if path == "-" else path
    return UsageError(
        f"Cannot use {name}: {reason}.", recovery="Give JSON of the documented shape, in Unicode."
    )
