"""The adapter's file: llama.cpp's slot, then our notes as JSON, then their length.

llama.cpp reads no further than its own part, so it restores the adapter where it lies.
"""

import json
import os
from pathlib import Path
from typing import NamedTuple

_LENGTH_BYTES = 8
_FRAME_TOKENS = 64


class Notes(NamedTuple):
    """What a prompt is made from, so that it needs no source."""

    document: str
    head: str
    tokens: int


def append_notes(path: Path, notes: Notes) -> None:
    content = json.dumps(notes._asdict()).encode()
    with path.open("ab") as file:
        file.write(content + len(content).to_bytes(_LENGTH_BYTES, "little"))


def read_notes(path: Path) -> Notes:
    with path.open("rb") as file:
        end = file.seek(-_LENGTH_BYTES, os.SEEK_END)
        start = file.seek(end - int.from_bytes(file.read(), "little"))
        notes = json.loads(file.read(end - start))
    # Release 0.1.0 left out the count. No token is shorter than a byte.
    most = len(f"{notes['head']}{notes['document']}".encode()) + _FRAME_TOKENS
    return Notes(**{"tokens": most} | notes)
