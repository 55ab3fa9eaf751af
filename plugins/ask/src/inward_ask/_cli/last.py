"""What the home remembers between two commands: the last sources, and the warnings told."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from attrs import frozen
from blake3 import blake3

import inward
from inward.storage import read_record, write_file, write_record
from inward_ask._asking import Answer
from inward_ask._passages import Source


@frozen(kw_only=True)
class _Last:
    schema_version: int = 1
    sources: tuple[Source, ...]


def last_folder(kernel: inward.Kernel) -> Path:
    return kernel.home / "last"


def remember(kernel: inward.Kernel, sources: Sequence[Source]) -> None:
    with suppress(OSError):  # an answer does not depend on it
        write_record(last_folder(kernel) / "sources.json", _Last(sources=tuple(sources)))


def last_sources(kernel: inward.Kernel) -> tuple[Source, ...]:
    with suppress(FileNotFoundError):
        path = last_folder(kernel) / "sources.json"
        return read_record(path, _Last, recovery="Ask again.").sources
    return ()


def sweep(context: inward.Context, _dry_run: bool) -> Iterator[Path]:
    """The quotes and the picture may be of a file that is gone."""
    return last_folder(context.kernel).glob("*")


def worth_telling(kernel: inward.Kernel, answer: Answer) -> Iterator[str]:
    """A file's warning is told once, and again if the answer may suffer from it."""
    cited = tuple(os.path.basename(source.path) for source in answer.sources if answer.collection)
    is_poor = not answer.found or answer.support == "doubtful"
    place = answer.collection or "".join(source.path for source in answer.sources[:1])
    for warning in answer.warnings:
        name = f"warning-{blake3(ascii([place, warning]).encode()).hexdigest(8)}"
        if warning not in answer.file_warnings or is_poor or warning.startswith(cited):
            yield warning
        elif not was_told(kernel, name):
            mark_told(kernel, name)
            yield warning


def was_told(kernel: inward.Kernel, name: str) -> bool:
    return (kernel.home / "told" / name).exists()


def mark_told(kernel: inward.Kernel, name: str) -> None:
    with suppress(OSError):  # a home that is read-only is told again
        write_file(kernel.home / "told" / name, b"")
