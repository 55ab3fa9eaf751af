"""Runs a program within limits, and leaves none of its children behind."""

import os
import subprocess
import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryFile
from typing import NamedTuple

from inward.processes import contained

STDERR_TAIL_BYTES = 2000
_POLL_SECONDS = 0.02


class Ending(NamedTuple):
    """How a program ended. `failure` completes the sentence "The program ..."."""

    failure: str | None
    stdout: bytes
    stderr_tail: str


def run_program(
    command: list[str], *, scratch: Path, seconds: float, max_output_bytes: int
) -> Ending:
    """Output goes to files, not pipes, which a child left in the background would hold open."""
    deadline = time.monotonic() + seconds
    with TemporaryFile(dir=scratch) as stdout, TemporaryFile(dir=scratch) as stderr:

        def printed() -> int:
            return sum(os.fstat(file.fileno()).st_size for file in (stdout, stderr))

        with contained(command, stdout=stdout, stderr=stderr) as process:
            while process.returncode is None and time.monotonic() < deadline:
                with suppress(subprocess.TimeoutExpired):
                    process.wait(_POLL_SECONDS)
                if printed() > max_output_bytes:
                    break
            code = process.returncode
        if printed() > max_output_bytes:
            failure: str | None = f"printed more than {max_output_bytes:,} bytes"
        else:
            failure = _describe(code, seconds)
        stdout.seek(0)
        stderr.seek(max(0, stderr.seek(0, os.SEEK_END) - STDERR_TAIL_BYTES))
        tail = stderr.read(STDERR_TAIL_BYTES).decode(errors="replace").strip()
        return Ending(failure, b"" if failure else stdout.read(max_output_bytes), tail)


def _describe(code: int | None, seconds: float) -> str | None:
    if code is None:
        return f"did not finish within {seconds:g} s"
    if code < 0:
        return f"was killed by signal {-code}"
    return f"exited with {code}" if code else None
