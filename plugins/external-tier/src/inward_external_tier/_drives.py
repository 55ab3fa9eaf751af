"""Finds the drive that a path lies on, and the drives that are mounted."""

import os
import sys
from pathlib import Path

from attrs import field, frozen

import inward
from inward.capabilities import mount_points

_PER_USER_PARENTS = (Path("/media"), Path("/run/media"))


def _default_roots() -> list[Path]:
    return [Path("/Volumes")] if sys.platform == "darwin" else [*_PER_USER_PARENTS, Path("/mnt")]


@frozen
class Settings:
    """The `[external-tier]` table: the folders under which drives are mounted."""

    roots: list[Path] = field(factory=_default_roots)


def mount_point(path: Path, context: inward.Context) -> Path | None:
    """The drive's mount point, if `path` lies below one of the roots."""
    parents = [root for root in _roots(context) if root in path.parents]
    if not parents:
        return None
    root = max(parents, key=lambda parent: len(parent.parts))
    if mounted := [drive for drive in mounted_drives(context) if path.is_relative_to(drive)]:
        return max(mounted, key=lambda drive: len(drive.parts))
    below = path.relative_to(root).parts
    is_per_user = root in _PER_USER_PARENTS and _is_user(below[0])
    if is_per_user and len(below) == 1:
        return None
    return root.joinpath(*below[: 2 if is_per_user else 1])


def mounted_drives(context: inward.Context) -> list[Path]:
    """What is mounted below the roots. An unmounted drive's empty folder does not count."""
    roots = _roots(context)
    if (points := mount_points()) is None:
        points = {path for root in roots for path in root.glob("*") if os.path.ismount(path)}
    return sorted(point for point in points if any(root in point.parents for root in roots))


def _roots(context: inward.Context) -> list[Path]:
    roots = context.kernel.settings("external-tier", Settings).roots
    return [Path(os.path.realpath(root.expanduser())) for root in roots]


def _is_user(name: str) -> bool:
    """Desktop Linux mounts at /media/USER/LABEL, and others at /media/LABEL."""
    return not os.path.expanduser(f"~{name}").startswith("~")
