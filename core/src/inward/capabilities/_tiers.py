"""Tells external storage from internal."""

import os
import re
from pathlib import Path

from inward._declarations import TierResolver
from inward._kernel import Kernel

MOUNT_TABLE = Path("/proc/self/mounts")


def external_mount(kernel: Kernel, path: Path) -> Path | None:
    """The mount point of the external drive that holds `path`, or `None` if it is internal.

    Links are followed first, since a cache folder is often a link onto a drive.
    """
    real, context = Path(os.path.realpath(path)), kernel.context()

    def resolve(resolver: TierResolver) -> Path | None:
        mount = resolver.resolve(real, context)
        return None if mount is None else Path(mount)

    answers = kernel.consult(kernel.providers(TierResolver), resolve)
    return next((mount for _, mount in answers if isinstance(mount, Path)), None)


def mount_points() -> set[Path] | None:
    """Everything in the mount table, or `None` on a system without one.

    A read-only tmpfs is left out: containers hide a folder with one, and it can hold nothing.
    """
    try:
        entries = [line.split() for line in MOUNT_TABLE.read_bytes().splitlines()]
    except FileNotFoundError:
        return None
    is_real = {
        point: kind != b"tmpfs" or b"ro" not in options.split(b",")
        for *_, point, kind, options, _, _ in entries  # the last at a point covers the others
    }
    return {_unescape(point) for point in is_real if is_real[point]}


def is_mounted(path: Path) -> bool:
    """Whether something is mounted there. An unmounted drive leaves its empty folder behind."""
    points = mount_points()
    return os.path.ismount(path) if points is None else path in points


def _unescape(field: bytes) -> Path:
    """The table writes a space, a tab, a line feed and a backslash in octal."""
    return Path(os.fsdecode(re.sub(rb"\\([0-7]{3})", lambda m: bytes([int(m[1], 8)]), field)))
