"""`full_disks`: those that filled up during a run, or that its folder is on."""

import os
from contextlib import suppress
from pathlib import Path
from shutil import disk_usage

from inward import Absent, Context
from inward_proc_sensors._following import NO_COMMAND, Memory

_FULL_BYTES = 1 << 16
# A network's drive could hang whoever asks it.
_LOCAL = "apfs btrfs exfat ext2 ext3 ext4 f2fs fat32 hfs ntfs ntfs3 overlay refs tmpfs vfat xfs zfs"


def _full_now(_context: Context) -> set[str]:
    import psutil

    full = set()
    for disk in psutil.disk_partitions(all=True):
        if disk.fstype.lower() in _LOCAL.split() and "ro" not in disk.opts.split(","):
            with suppress(OSError):
                if (usage := disk_usage(disk.mountpoint)).total and usage.free < _FULL_BYTES:
                    full.add(disk.mountpoint)
    return full


_at_the_start = Memory(_full_now)


def read(context: Context) -> Absent:
    return NO_COMMAND if _at_the_start.of(context) is None else Absent("the run has not ended")


def finish(context: Context) -> list[str] | Absent:
    if (before := _at_the_start.of(context, forget=True)) is None:
        return NO_COMMAND
    full = [disk for disk in _full_now(context) if disk not in before or _holds_our_folder(disk)]
    return sorted(full) or Absent("no disk filled up")


def _holds_our_folder(disk: str) -> bool:
    with suppress(OSError):
        return os.stat(disk).st_dev == Path.cwd().stat().st_dev
    return False
