"""The history of attaches and detaches, which is only ever appended to."""

import os
from collections.abc import Iterator
from contextlib import suppress

from attrs import asdict, frozen

from inward._kernel import Kernel
from inward.internalize._layout import Layout
from inward.internalize._records import SCHEMA_VERSION, Event
from inward.storage import (
    DamagedRecordError,
    canonical_json,
    explaining_os_errors,
    open_private,
    parse_record,
)


@frozen(kw_only=True)
class _Line(Event):
    schema_version: str = SCHEMA_VERSION


def history(kernel: Kernel) -> Iterator[Event]:
    """Every attach, detach and collected lease, oldest first. A torn line is passed over."""
    path = Layout(kernel.home).history
    with (
        explaining_os_errors("read the history"),
        suppress(FileNotFoundError),
        open_private(path, "rb") as file,
    ):
        for line in file:
            with suppress(DamagedRecordError):
                yield parse_record(line, _Line, path=path, recovery="")


def append(layout: Layout, event: Event) -> None:
    """Add an event. Call it under the store's lock."""
    line = canonical_json(_Line(**asdict(event, recurse=False))) + b"\n"
    with open_private(layout.history, "ab+") as file:
        if file.seek(0, os.SEEK_END):
            file.seek(-1, os.SEEK_END)
            if file.read(1) != b"\n":  # a full disk tore the last line; do not lose this one to it
                line = b"\n" + line
        file.write(line)
