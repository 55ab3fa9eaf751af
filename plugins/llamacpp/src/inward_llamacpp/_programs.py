"""The two forms of llama.cpp's server: the one that pip brings, and a `llama-server` on PATH."""

import json
import os
import platform
import re
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Literal, NamedTuple

from attrs import field, frozen
from attrs.validators import gt, le, optional

import inward
from inward.storage import Stamp

BUNDLED, ON_PATH = "xllamacpp", "llama-server"
CPU_INFO = Path("/proc/cpuinfo")
OTHER_PROCESSOR = (
    'Put a llama-server that is built for this processor on PATH, with engine = "llama-server" in '
    "[llamacpp] in config.toml; or use --profile kv."
)
_WHEEL_NEEDS = ("avx2", "bmi2", "f16c", "fma")
_INSTALL = "Install llama.cpp, and put its llama-server on PATH."
# Without flash attention, the scores of a larger batch no longer fit the processor's cache.
_PLAIN_BATCH = 128


@frozen
class Settings:
    """The `[llamacpp]` table."""

    engine: Literal["auto", "bundled", "llama-server"] = "auto"
    threads: int | None = field(default=None, validator=optional([gt(0), le(512)]))


class Launch(NamedTuple):
    """How a server is started. What is `None` is left to llama.cpp."""

    weights: Path
    port: int
    slots: int
    context_tokens: int
    slot_folder: Path
    cache_type: str
    flash_attention: bool | None
    threads: int | None


class Program(NamedTuple):
    """`build` tells one release of llama.cpp from another."""

    name: str
    build: str
    command: Callable[[Launch], list[str]]


def find_program(kernel: inward.Kernel, model: inward.Model, *, build: object = None) -> Program:
    """The program that has this `build`, or else the one that the settings choose.

    By default a GGUF file goes to a llama-server on PATH, which may well be built for a GPU.
    """
    finders = _finders(kernel)
    if model.format == "gguf":
        finders.reverse()
    if build:
        finders.insert(0, _bundled if str(build).startswith(BUNDLED) else _on_path)
    refusals = {}
    for find in finders:
        try:
            return find()
        except inward.InwardError as error:
            refusals[find] = error
    raise refusals[_finders(kernel)[0]]


def thread_count(kernel: inward.Kernel) -> int | None:
    """llama.cpp counts the machine's cores, and crawls if this process may use fewer."""
    if threads := kernel.settings("llamacpp", Settings).threads:
        return threads
    if (given := os.environ.get("OMP_NUM_THREADS", "")).isdecimal() and int(given):
        return int(given)
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else None
    return allowed if allowed != os.cpu_count() else None


def probe(context: inward.Context) -> Iterator[inward.Capability]:
    if programs := _usable(context.kernel):
        attrs = {"formats": ["gguf", "safetensors"], "version": programs[-1].build}
        yield inward.Capability("runtime.infer.llamacpp", attrs=attrs)


def health(context: inward.Context) -> inward.Health:
    found = _usable(context.kernel)
    try:
        found = found or [_finders(context.kernel)[0]()]
    except inward.InwardError as error:
        if error.code != "E_NO_RUNTIME":
            raise
        return inward.Health("warning", error.message, recovery=error.recovery)
    names = (p.build if p.name == BUNDLED else f"{p.name} {p.build}" for p in found)
    return inward.Health("ok", ", ".join(names))


def _finders(kernel: inward.Kernel) -> list[Callable[[], Program]]:
    engine = kernel.settings("llamacpp", Settings).engine
    if engine == "auto":
        return [_bundled, _on_path]
    return [_bundled if engine == "bundled" else _on_path]


def _usable(kernel: inward.Kernel) -> list[Program]:
    found = []
    for find in _finders(kernel):
        with suppress(inward.InwardError):
            found.append(find())
    return found


@cache
def _bundled() -> Program:
    try:
        package = metadata.distribution(BUNDLED)
    except metadata.PackageNotFoundError:
        raise _missing(f"{BUNDLED} is not installed.", "Install inward-llamacpp again.") from None
    is_prebuilt = "manylinux" in (package.read_text("WHEEL") or "")
    if is_prebuilt and platform.machine() == "x86_64" and (lacking := _lacking_instructions()):
        message = f"The bundled llama.cpp needs {', '.join(lacking)}, which this processor lacks."
        raise _missing(message, OTHER_PROCESSOR)
    return Program(BUNDLED, f"{BUNDLED} {package.version}", _bundled_command)


def _lacking_instructions() -> list[str]:
    with suppress(OSError), CPU_INFO.open() as lines:
        for line in lines:
            if line.startswith("flags"):
                return [name.upper() for name in _WHEEL_NEEDS if name not in line.split()]
    return []


def _bundled_command(launch: Launch) -> list[str]:
    options = launch._asdict() | {"batch": _batch(launch)}
    script = str(Path(__file__).with_name("_bundled.py"))
    return [sys.executable, "-P", script, json.dumps(options, default=str)]


def _on_path() -> Program:
    if not (found := shutil.which(ON_PATH)):
        raise _missing(f"{ON_PATH} is not on PATH.", _INSTALL)
    path = os.path.abspath(found)
    build = _build_of(path, Stamp.of(os.stat(path)))
    return Program(ON_PATH, build, lambda launch: [path, *_flags(launch)])


def _flags(launch: Launch) -> list[str]:
    options = {
        "--model": launch.weights,
        "--host": "127.0.0.1",
        "--port": launch.port,
        "--parallel": launch.slots,
        "--ctx-size": launch.context_tokens,
        "--cache-type-k": launch.cache_type,
        "--cache-type-v": launch.cache_type,
        "--cache-ram": 0,  # its own cache of prompts would bring back unverified state
        "--slot-save-path": launch.slot_folder,
        "--flash-attn": {True: "on", False: "off", None: None}[launch.flash_attention],
        "--batch-size": _batch(launch),
        "--threads": launch.threads,
    }
    words = [str(word) for pair in options.items() if pair[1] is not None for word in pair]
    # Without --swa-full, a sliding-window model restores a slot and then reuses none of it.
    # With --kv-unified, a slot's file fits a server with any number of slots.
    return [*words, "--jinja", "--swa-full", "--kv-unified", "--no-warmup"]


def _batch(launch: Launch) -> int | None:
    return _PLAIN_BATCH if launch.flash_attention is False else None


@cache
def _build_of(path: str, _stamp: Stamp) -> str:
    """It is asked at every request, so the answer is kept until the file changes."""
    try:
        done = subprocess.run(
            [path, "--version"], capture_output=True, errors="replace", timeout=60, check=False
        )
        said = done.stderr + done.stdout
    except (OSError, subprocess.TimeoutExpired) as error:
        said = str(error)
    if not (match := re.search(r"^version: (.+)", said, re.MULTILINE)):
        raise _missing(f"{path} does not tell its version: {said.strip()[-300:]}", _INSTALL)
    return match[1].strip()


def _missing(message: str, recovery: str) -> inward.InwardError:
    return inward.InwardError(message, recovery=recovery, code="E_NO_RUNTIME")
