"""Runs readers in child processes, so that one that crashes, swells or hangs costs only its file.

A child serves one file at a time, and waits a little for the next. It is no sandbox.
"""

import os
import pickle
import signal
import sys
import threading
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from errno import EINTR
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import IO, Any

from inward._errors import InwardError
from inward.documents._reading import Reading
from inward.documents._worker import OUT_OF_MEMORY, Job, receive, send
from inward.processes import contained

SILENT_SECONDS = 120.0
IDLE_SECONDS = 5.0
LEAST_MEMORY, MEMORY_PER_BYTE, MOST_MEMORY = 3 << 29, 32, 6 << 30

_START = (
    "import sys; sys.path[:] = sys.argv[1:]; from inward.documents._worker import serve; serve()"
)
_idle: list["_Child"] = []
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_idle.clear)


class CrashError(Exception):
    """How the file has ended its reader, in words that follow the reader's name."""


class _SilenceError(CrashError):
    pass


def read_in_child(reference: str, path: Path, options: Mapping[str, Any]) -> object:
    """What the function of that reference gives or raises.

    Raises `CrashError`, or `OSError` if the child fails for a reason other than the file.
    """
    memory = min(LEAST_MEMORY + MEMORY_PER_BYTE * path.stat().st_size, MOST_MEMORY)
    plain = {name: value for name, value in options.items() if name != "reading"}
    job, reading = Job(reference, path, plain, "reading" in options, memory), options.get("reading")
    if child := _take_idle():
        try:
            return child.run(job, reading)
        except _SilenceError:
            raise
        except (CrashError, InterruptedError):
            pass  # an earlier file may have used up its memory
    return _Child().run(job, reading)


def _take_idle() -> "_Child | None":
    with suppress(IndexError):
        (child := _idle.pop()).retirement.cancel()
        if child.search_path == sys.path:
            return child
        child.stop()
    return None


class _Child:
    def __init__(self) -> None:
        self.search_path, self._messages = list(sys.path), SimpleQueue[tuple[Any, ...]]()
        self.retirement = threading.Timer(IDLE_SECONDS, self._retire)
        command = [sys.executable, "-P", "-c", _START, *map(os.path.abspath, sys.path)]
        # Each of its threads would reserve memory that counts toward the limit.
        env = {**os.environ, "OPENBLAS_NUM_THREADS": "1"}
        with ExitStack() as stack, ExitStack() as theirs, open(os.devnull, "wb") as nowhere:
            (stdin, self._orders), (replies, stdout) = _pipe(), _pipe()
            threading.Thread(target=self._listen, args=(replies,), daemon=True).start()
            stack.enter_context(suppress(BrokenPipeError))
            stack.enter_context(self._orders)
            theirs.enter_context(stdin), theirs.enter_context(stdout)
            started = contained(command, stdin=stdin, stdout=stdout, stderr=nowhere, env=env)
            self._process = stack.enter_context(started)
            self.stop = stack.pop_all().close

    def run(self, job: Job, reading: Reading | None) -> object:
        try:
            kind, value = self._converse(job, reading)
        except BaseException:
            self.stop()
            raise
        self.retirement = threading.Timer(IDLE_SECONDS, self._retire)
        self.retirement.daemon = True
        self.retirement.start()
        _idle.append(self)
        if kind == "raised":
            raise value
        return value

    def _converse(self, job: Job, reading: Reading | None) -> tuple[str, Any]:
        self._send(job)
        has_begun = False
        while True:
            try:
                message = self._messages.get(timeout=SILENT_SECONDS)
            except Empty:
                if has_begun:
                    raise _SilenceError(f"made no progress for {SILENT_SECONDS:g} s") from None
                message = ("gone",)
            match message:
                case ("begun",):
                    has_begun = True
                case ("calls", name, arguments, keywords):
                    try:
                        self._send(("gave", getattr(reading, name)(*arguments, **keywords)))
                    except InwardError as error:
                        if name != "attachment" or isinstance(error.__cause__, OSError):
                            raise
                        self._send(("raised", error))
                case ("gone",):
                    raise self._end(job, has_begun=has_begun)
                case _:
                    return message

    def _end(self, job: Job, *, has_begun: bool) -> Exception:
        status = self._process.wait() if has_begun else None
        if status in (None, -signal.SIGTERM, -signal.SIGINT):
            return InterruptedError(EINTR, "The reader's process was stopped, or did not start")
        limit = f"{job.memory_bytes / (1 << 30):.1f} GiB"
        if status == OUT_OF_MEMORY:
            return CrashError(f"ran out of memory, of which it may take {limit}")
        # Native code aborts when it gets no memory, so the two look alike.
        return CrashError(f"crashed (status {status}), perhaps for needing more than {limit}")

    def _send(self, message: object) -> None:
        with suppress(OSError):  # that it is gone is the next message
            send(self._orders, message)

    def _listen(self, replies: IO[bytes]) -> None:
        with replies, suppress(EOFError, pickle.UnpicklingError):
            while True:
                self._messages.put(receive(replies))
        self._messages.put(("gone",))

    def _retire(self) -> None:
        with suppress(ValueError):  # it has just been taken
            _idle.remove(self)
            self.stop()


def _pipe() -> tuple[IO[bytes], IO[bytes]]:
    reader, writer = os.pipe()
    return open(reader, "rb"), open(writer, "wb")
