"""Starts another program so that it never outlives this process."""

import os
import signal
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import IO

__all__ = ["contained"]

# Its input ends when we close it or die, even of SIGKILL, and then it kills its whole group.
_WATCHDOG = "import os; os.read(0, 1); os.killpg(0, 9)"


@contextmanager
def contained(
    command: Sequence[str],
    *,
    stdout: IO[bytes],
    stderr: IO[bytes],
    env: Mapping[str, str] | None = None,
    stdin: IO[bytes] | None = None,
) -> Iterator[subprocess.Popen[bytes]]:
    """A running program, which is killed with its children when the context ends.

    On Windows, only the program itself is, and only then. Raises `OSError` if the program cannot
    start.
    """
    with _doomed_group() as group:
        process = subprocess.Popen(
            command,
            stdin=stdin or subprocess.DEVNULL,
            stdout=stdout,
            stderr=stderr,
            env=env,
            process_group=group,
        )
        try:
            yield process
        finally:
            process.kill()
            process.wait()


@contextmanager
def _doomed_group() -> Iterator[int | None]:
    """A process group that ends with this context. Windows has none."""
    if os.name != "posix":
        yield None
        return
    watchdog = [sys.executable, "-I", "-S", "-c", _WATCHDOG]
    with subprocess.Popen(watchdog, stdin=subprocess.PIPE, process_group=0) as leader:
        try:
            yield leader.pid
        finally:  # in case the program has signalled its own group, and so ended the watchdog
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(leader.pid, signal.SIGKILL)
