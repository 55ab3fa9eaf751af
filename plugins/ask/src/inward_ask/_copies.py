"""Copies in the home, of sources that have no path which a manifest could record."""

import os
import shutil
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from blake3 import blake3

import inward
from inward.documents import Document, DocumentError
from inward.internalize import Options
from inward.storage import explaining_os_errors, locked, refuse_link, write_file
from inward_ask._fetching.keeping import copy_of
from inward_ask._request import Paths, as_paths

STANDARD_INPUT = "-"
MAX_COPY_BYTES = 256 << 20
_ANNOUNCE = Options().announce
_KEPT_SECONDS = 7 * 86_400  # after the last use


def read_standard_input() -> bytes:
    if not sys.stdin or sys.stdin.isatty():
        raise inward.UsageError(
            "Nothing is piped to standard input.", recovery="Pipe a document in, or name a file."
        )
    return _within_limit(sys.stdin.buffer.read(MAX_COPY_BYTES + 1), "Standard input")


def with_lasting_paths(
    kernel: inward.Kernel,
    sources: Paths,
    progress: inward.Progress = inward.no_progress,
    warn: Callable[[str], object] = _ANNOUNCE,
) -> list[str | os.PathLike[str]]:
    """The sources, with a copy in the place of standard input, and of each address."""

    def lasting(source: str | os.PathLike[str]) -> str | os.PathLike[str]:
        if source == STANDARD_INPUT:
            return _keep(kernel, "stdin", read_standard_input())
        return (isinstance(source, str) and copy_of(kernel, source, progress, warn)) or source

    return list(map(lasting, as_paths(sources)))


def with_lasting_path(
    kernel: inward.Kernel,
    source: str | os.PathLike[str],
    encoding: str | None,
    progress: inward.Progress = inward.no_progress,
) -> Document:
    """The source as a document. A file whose path is not UTF-8 is copied too."""
    opened = partial(Document, kernel, progress=progress)
    if not isinstance(source, Document):
        source = opened(with_lasting_paths(kernel, source, progress)[0], encoding=encoding)
    if (legible := Path(os.fsencode(source.path).decode(errors="replace"))) == source.path:
        return source
    with explaining_os_errors(f"read {legible}"), source.path.open("rb") as file:
        content = _within_limit(file.read(MAX_COPY_BYTES + 1), str(legible))
    return opened(_keep(kernel, legible.name, content), encoding=source.encoding)


def _within_limit(content: bytes, name: str) -> bytes:
    if len(content) > MAX_COPY_BYTES:
        raise DocumentError(
            f"{name} has more than {MAX_COPY_BYTES:,} bytes.", recovery="Give it in smaller pieces."
        )
    return content


@explaining_os_errors("keep a copy of the source")
def _keep(kernel: inward.Kernel, name: str, content: bytes) -> Path:
    """Its place follows from its content, so the same content is a cache hit."""
    copies = refuse_link(kernel.home / "copies")
    path = copies / blake3(content).hexdigest(8) / name
    with locked(copies / ".lock"):
        if not path.is_file() or path.read_bytes() != content:
            write_file(path, content)
        os.utime(path.parent)
        for folder in copies.glob("[!.]*"):
            if folder.stat().st_mtime < time.time() - _KEPT_SECONDS:
                shutil.rmtree(folder, ignore_errors=True)
    return path
