"""A document on its way to a worker: its own name, but only its text, or why it has none."""

from collections.abc import Iterator
from pathlib import Path

import inward
from inward.documents import Document, DocumentError
from inward_ask import collections
from inward_temporal import _SIGNATURE as SIGNATURE

_TEXT, _SKIPPED = b"text\n", b"skipped\n"


def carried_files(kernel: inward.Kernel, folder: str) -> Iterator[tuple[str, bytes]]:
    """Each file's path and what stands for it."""
    held = collections.contents(kernel, collections.for_sources(kernel, [folder]))
    for path in held.files:
        document = Document(kernel, path)
        text = document.text.encode(errors="replace")
        if document.reader and document.reader.name == "pdf" and b"\f" not in text:
            text += b"\n\f"  # or its only page would not be cited
        yield path, SIGNATURE + _TEXT + text if document.reader else text
    for path, reason in held.skipped.items():
        yield path, SIGNATURE + _SKIPPED + reason.encode(errors="replace")


def read(path: Path) -> str:
    content = path.read_bytes().removeprefix(SIGNATURE)
    if content.startswith(_SKIPPED):
        raise DocumentError(content.removeprefix(_SKIPPED).decode(), recovery="")
    return content.removeprefix(_TEXT).decode()
