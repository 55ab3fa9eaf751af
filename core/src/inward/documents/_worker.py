"""The child process in which isolated readers run. It speaks in pickled tuples."""

import os
import pickle
import sys
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from pkgutil import resolve_name
from typing import IO, Any, NamedTuple

from attrs import fields_dict

from inward._errors import InwardError, describe, expect
from inward.documents._reading import Reading
from inward.documents._text import DocumentError, DocumentText

OUT_OF_MEMORY = 71


class Job(NamedTuple):
    reference: str
    path: Path
    options: Mapping[str, Any]
    takes_reading: bool
    memory_bytes: int


class ReaderError(Exception):
    """The description of what a reader has raised. The exception itself might not unpickle."""


def send(pipe: IO[bytes], message: object) -> None:
    pipe.write(pickle.dumps(message))
    pipe.flush()


def receive(pipe: IO[bytes]) -> Any:
    return pickle.load(pipe)  # noqa: S301 - both ends are ours


def serve() -> None:
    orders, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(2, 0), os.dup2(2, 1)  # a reader may prompt or print
    with suppress(OSError):  # if the machine runs short, this process goes first
        Path("/proc/self/oom_score_adj").write_text("1000")

    def call(name: str, *arguments: object, **keywords: object) -> Any:
        send(replies, ("calls", name, arguments, keywords))
        kind, value = receive(orders)
        if kind == "raised":
            raise value
        return value

    reading = Reading(**{name: partial(call, name) for name in fields_dict(Reading)})
    try:
        while True:
            job = receive(orders)
            _limit_memory(job.memory_bytes)
            send(replies, ("begun",))
            send(replies, _outcome(job, reading))
    except MemoryError:
        os._exit(OUT_OF_MEMORY)


def _outcome(job: Job, reading: Reading) -> tuple[str, object]:
    options = {**job.options, "reading": reading} if job.takes_reading else job.options
    try:
        found = resolve_name(job.reference)(job.path, **options)
        return "gave", str(found) if isinstance(found, str) else expect(found, DocumentText)
    except MemoryError:
        raise
    except InwardError as error:
        return "raised", DocumentError(error.message, recovery=error.recovery, code=error.code)
    except BaseException as error:  # noqa: BLE001 - a panic in Rust is no Exception
        return "raised", ReaderError(describe(error))


def _limit_memory(size: int) -> None:
    """Only Linux holds a process to it."""
    if sys.platform == "linux":
        import resource

        _, hard = resource.getrlimit(resource.RLIMIT_DATA)
        soft = size if hard == resource.RLIM_INFINITY else min(size, hard)
        resource.setrlimit(resource.RLIMIT_DATA, (soft, hard))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # a dump would hold the document
