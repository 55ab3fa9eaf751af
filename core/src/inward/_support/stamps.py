"""The one answer to "has this file changed?" that reads none of the file."""

import os
import time
from typing import Self

from attrs import frozen

_SECOND_NS = 1_000_000_000
_FINE_TICK_NS, _COARSE_TICK_NS = _SECOND_NS // 50, 2 * _SECOND_NS


@frozen
class Stamp:
    """A file's size and times. No program can set `changed_ns`, so it shows even a sly edit.

    Keep a stamp only if it `is_settled` before the file is read. The file is then unchanged for as
    long as its stamp is equal.
    """

    size: int
    modified_ns: int
    changed_ns: int

    @classmethod
    def of(cls, found: os.stat_result) -> Self:
        """The stamp of what `os.stat` found."""
        return cls(found.st_size, found.st_mtime_ns, found.st_ctime_ns)

    @property
    def is_settled(self) -> bool:
        """Whether the clock has ticked since the last write, so that the next one would show.

        Where a time is in whole seconds, as on FAT and some network drives, a tick takes two.
        """
        now = time.time_ns()
        return all(
            abs(now - then) > (_FINE_TICK_NS if then % _SECOND_NS else _COARSE_TICK_NS)
            for then in (self.modified_ns, self.changed_ns)
        )


def identity_of(path: os.PathLike[str]) -> tuple[int, int, Stamp]:
    """Also tells apart two files with one stamp. It does not outlast a mount, so is not stored."""
    found = os.stat(path)
    return found.st_dev, found.st_ino, Stamp.of(found)
