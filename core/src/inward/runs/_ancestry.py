"""Finds the run that a process was started in, although its variables were not passed on."""

import os
import re
import stat
from contextlib import suppress
from pathlib import Path

from inward._support.run_ids import RUN_ID

_LOCK = re.compile(rf"(.*)/runs/live/({RUN_ID.pattern})\.lock")


def inherited_run() -> tuple[Path, str] | None:
    """The home and the id of the run that the nearest parent process is in, or `None`.

    A parent is in a run if it holds that run open, or if it was started with `INWARD_RUN`. This
    reads `/proc`, so it finds a run only on Linux, and only among the same user's processes.
    """
    pid = os.getppid()
    with suppress(OSError):
        while pid:
            process = Path("/proc", str(pid))
            if found := _held_by(process) or _given_to(process):
                return found
            pid = int((process / "stat").read_bytes().rpartition(b")")[2].split()[1])
    return None


def _held_by(process: Path) -> tuple[Path, str] | None:
    """A process with several runs does not show which of them is ours."""
    held = set()
    with suppress(PermissionError):
        for descriptor in (process / "fd").iterdir():
            with suppress(FileNotFoundError):  # it was closed meanwhile
                is_for_writing = descriptor.lstat().st_mode & stat.S_IWUSR
                if is_for_writing and (lock := _LOCK.fullmatch(os.readlink(descriptor))):
                    held.add((Path(lock[1]), lock[2]))
    return held.pop() if len(held) == 1 else None


def _given_to(process: Path) -> tuple[Path, str] | None:
    with suppress(PermissionError):
        entries = os.fsdecode((process / "environ").read_bytes()).split("\0")
        variables = {name: value for name, _, value in (e.partition("=") for e in entries)}
        if (run_id := variables.get("INWARD_RUN")) and (home := variables.get("INWARD_HOME")):
            return Path(home), run_id
    return None
