"""Tells the observers of a build."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from attrs import evolve, frozen

from inward._errors import describe
from inward._kernel import Kernel
from inward._support.logs import logger


@frozen(kw_only=True)
class Build:
    """A build, as observers are told of it. At its end it has `seconds`, and perhaps an `error`."""

    source: Path
    profile: str
    model: str
    artifact_id: str | None = None
    seconds: float | None = None
    error: str | None = None


@contextmanager
def reported(kernel: Kernel, build: Build) -> Iterator[None]:
    """The block is the build."""
    kernel.notify("build.started", build)
    started = time.perf_counter()
    try:
        yield
    except BaseException as error:
        build = evolve(build, error=describe(error))
        raise
    finally:
        build = evolve(build, seconds=round(time.perf_counter() - started, 3))
        logger().info("%s", build)
        kernel.notify("build.ended", build)
