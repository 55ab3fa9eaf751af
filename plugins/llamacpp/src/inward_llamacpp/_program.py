"""Finds llama-server, and says which build it is."""

import os
import re
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from typing import NamedTuple

import inward

NAME = "llama-server"
_INSTALL = "Install llama.cpp, and put its llama-server on PATH."


class Program(NamedTuple):
    path: str
    build: str


def find_program() -> Program:
    """The one on PATH now."""
    if not (path := shutil.which(NAME)):
        raise inward.InwardError(f"{NAME} is not on PATH.", recovery=_INSTALL, code="E_NO_RUNTIME")
    return Program(os.path.abspath(path), _build_of(path, os.stat(path).st_ctime_ns))


def probe(_context: inward.Context) -> Iterator[inward.Capability]:
    with suppress(inward.InwardError):
        attrs = {"formats": ["gguf"], "version": find_program().build}
        yield inward.Capability("runtime.infer.llamacpp", attrs=attrs)


def health(_context: inward.Context) -> inward.Health:
    try:
        return inward.Health("ok", f"{NAME} {find_program().build}")
    except inward.InwardError as error:
        return inward.Health("warning", error.message, recovery=error.recovery)


@cache
def _build_of(path: str, _changed: int) -> str:
    """It is asked at every request, so the answer is kept until the file changes."""
    try:
        done = subprocess.run(
            [path, "--version"], capture_output=True, errors="replace", timeout=60, check=False
        )
        said = done.stderr + done.stdout
    except (OSError, subprocess.TimeoutExpired) as error:
        said = str(error)
    if not (match := re.search(r"^version: (.+)", said, re.MULTILINE)):
        raise inward.InwardError(
            f"{path} does not tell its version: {said.strip()[-300:]}",
            recovery=_INSTALL,
            code="E_NO_RUNTIME",
        )
    return match[1].strip()
