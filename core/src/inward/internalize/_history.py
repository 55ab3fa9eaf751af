"""The history of attaches and detaches, which is only ever appended to."""

import json
import os
from collections.abc import Iterator
from contextlib import suppress

from inward._kernel import Kernel
from inward.internalize._layout import Layout
from inward.internalize._records import SCHEMA_VERSION, Event
from inward.storage import canonical_json, from_data, open_private, refuse_link, to_data


def history(kernel: Kernel) -> Iterator[Event]:
    """Every attach, detach and collected lease, oldest first. A torn line is passed over."""
    with suppress(FileNotFoundError), Layout(kernel.home).history.open("rb") as file:
        for line in file:
            with suppress(ValueError):
                yield from_data(json.loads(line), Event)


def append(layout: Layout, event: Event) -> None:
    """Add an event. Call it under the store's lock."""
    line = canonical_json({"schema_version": SCHEMA_VERSION, **to_data(event)}) + b"\n"
    with open_private(refuse_link(layout.history), "ab+") as file:
        if file.seek(0, os.SEEK_END):
            file.seek(-1, os.SEEK_END)
            if file.read(1) != b"\n":  # a full disk tore the last line; do not lose this one to it
                line = b"\n" + line
        file.write(line)
