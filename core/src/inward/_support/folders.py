"""The size of a folder, within a time budget."""

import os
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

IGNORED_FOLDER = ".inward"
_ENTRIES_BETWEEN_LOOKS = 1024  # at the timer, which costs as much as a tenth of a stat


class Size(NamedTuple):
    """A sum of file sizes, which is a lower bound unless it is `complete`."""

    bytes: int
    complete: bool


def measure_folder(root: Path, *, ignore: Iterable[Path] = (), seconds: float = 2.0) -> Size:
    """Sum the regular files under `root`, leaving out links, `.inward` folders and `ignore`.

    A subfolder that cannot be read makes the sum incomplete. If `root` cannot, this raises.
    """
    deadline = time.monotonic() + seconds
    ignored = set(map(os.path.realpath, ignore))
    top = os.path.realpath(root)
    total, complete, pending = 0, True, [] if top in ignored else [top]
    while pending:
        folder = pending.pop()
        try:
            with _scan(folder) as entries:
                for count, entry in enumerate(entries):
                    if not count % _ENTRIES_BETWEEN_LOOKS and time.monotonic() > deadline:
                        return Size(total, complete=False)
                    if entry.is_file(follow_symlinks=False):
                        try:
                            total += entry.stat(follow_symlinks=False).st_size
                        except FileNotFoundError:
                            continue
                    elif entry.is_dir(follow_symlinks=False) and entry.name != IGNORED_FOLDER:
                        pending += {os.path.join(folder, entry.name)} - ignored
        except OSError as error:
            if folder is top:
                raise
            complete &= isinstance(error, FileNotFoundError)
    return Size(total, complete)


@contextmanager
def _scan(folder: str) -> Iterator[Iterator[os.DirEntry[str]]]:
    """By a descriptor where the system can, so that no `stat` has to walk the whole path again."""
    if os.scandir not in os.supports_fd:
        with os.scandir(folder) as entries:
            yield entries
        return
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        with os.scandir(descriptor) as entries:
            yield entries
    finally:
        os.close(descriptor)
