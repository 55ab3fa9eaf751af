"""A node's copies of the sessions' documents. Each can be fetched from the cluster again."""

import os
from collections.abc import Iterator
from contextlib import AbstractContextManager
from pathlib import Path

import inward
from inward.storage import is_locked, locked
from inward_assistant import run_id_of


def workspace_of(kernel: inward.Kernel, session_id: str) -> Path:
    return _folder(kernel) / run_id_of(session_id)


def working(kernel: inward.Kernel) -> AbstractContextManager[bool]:
    """Keeps gc from the copies, for as long as a worker runs."""
    return locked(_folder(kernel).with_name("nodes") / f"{os.urandom(6).hex()}.lock")


def sweep(context: inward.Context, _dry_run: bool) -> Iterator[Path]:
    """All of them, once no worker is left that would delete each when its session ends."""
    folder = _folder(context.kernel)
    for path in sorted(folder.glob("*")):
        if not any(map(is_locked, folder.with_name("nodes").glob("*.lock"))):
            yield path


def _folder(kernel: inward.Kernel) -> Path:
    return Path(os.path.realpath(kernel.home), "assistant", "workspaces")
