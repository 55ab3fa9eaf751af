"""The adapter's file: llama-server's slot, then our notes as JSON, then their length.

llama-server reads no further than its own part, so it restores the adapter where it lies.
"""

import json
import os
from pathlib import Path
from typing import NamedTuple

_LENGTH_BYTES = 8


class Notes(NamedTuple):
    """What a prompt is made from, so that it needs no source."""

    document: str
    head: str


def append_notes(path: Path, notes: Notes) -> None:
    content = json.dumps(notes._asdict()).encode()
    with path.open("ab") as file:
        file.write(content + len(content).to_bytes(_LENGTH_BYTES, "little"))


def read_notes(path: Path) -> Notes:
    with path.open("rb") as file:
        end = file.seek(-_LENGTH_BYTES, os.SEEK_END)
        start = file.seek(end - int.from_bytes(file.read(), "little"))
        return Notes(**json.loads(file.read(end - start)))
