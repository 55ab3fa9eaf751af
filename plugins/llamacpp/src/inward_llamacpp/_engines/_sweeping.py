"""For gc: the builds that will never run."""

from collections.abc import Iterator
from pathlib import Path

import inward
from inward.storage import locked
from inward_llamacpp._machine import DRAFT, builds_folder, own_build
from inward_llamacpp._programs import bundled_version


def sweep(context: inward.Context, _dry_run: bool) -> Iterator[Path]:
    """A killed build's draft, and this machine's builds of other versions."""
    if not (folder := builds_folder(context.home)).exists():
        return
    current = own_build(context.home, bundled_version())
    yield from (p for p in folder.glob(f"*-{current.name.rpartition('-')[2]}") if p != current)
    if (draft := folder / DRAFT).exists():
        with locked(draft.with_suffix(".lock"), wait=False) as is_abandoned:
            if is_abandoned:
                yield draft
