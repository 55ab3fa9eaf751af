"""The storage probes. They give sizes only: a volume's name would say too much."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from shutil import disk_usage

from inward import Capability, Context
from inward_external_tier._drives import mount_point, mounted_drives


def internal(context: Context) -> Iterator[Capability]:
    """The space at the home, or where the home is on a drive, at the nearest internal folder."""
    home = Path(os.path.realpath(context.home))
    folder = next(
        p for p in (home, *home.parents) if os.path.exists(p) and not mount_point(p, context)
    )
    yield Capability("store.tier.internal", attrs={"free": disk_usage(folder).free})


def external(context: Context) -> Iterator[Capability]:
    """One capability for each mounted drive."""
    for drive in mounted_drives(context):
        attrs: dict[str, int] = {"mounted": True}
        with suppress(OSError):  # another user's drive; its space stays unknown
            attrs["free"] = disk_usage(drive).free
        yield Capability("store.tier.external", attrs=attrs)
