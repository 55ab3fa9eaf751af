"""The forms of llama.cpp's server: pip's, one that was built here, and a `llama-server` on PATH."""

import json
import os
import platform
import re
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache, partial
from importlib import metadata
from pathlib import Path
from typing import Literal, NamedTuple

from attrs import field, frozen
from attrs.validators import gt, le, optional

import inward
from inward.storage import Stamp
from inward_llamacpp._machine import own_build, processor_flags

BUNDLED, ON_PATH = "xllamacpp", "llama-server"
OTHER_PROCESSOR = (
    "Run `inward engines build`; or put a llama-server that is built for this processor on PATH, "
    'with engine = "llama-server" in [llamacpp] in config.toml; or use --profile kv.'
)
_WHEEL_NEEDS = ("avx2", "bmi2", "f16c", "fma")
_INSTALL = "Install llama.cpp, and put its llama-server on PATH."
# Without flash attention, the scores of a larger batch no longer fit the processor's cache.
_PLAIN_BATCH = 128


@frozen
class Settings:
    """The `[llamacpp]` table."""

    engine: Literal["auto", "bundled", "built", "llama-server"] = "auto"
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
    is_mapped: bool = True


class Program(NamedTuple):
    """`build` tells one release of llama.cpp from another. `library` was compiled here."""

    name: str
    build: str
    command: Callable[[Launch], list[str]]
    library: Path | None = None


def find_program(kernel: inward.Kernel, model: inward.Model, *, build: object = None) -> Program:
    """The program that has this `build`, or else the one that the settings choose.

    By default a GGUF file goes to a llama-server on PATH, which may well be built for a GPU.
    """
    finders = _finders(kernel)
    preferred = finders[0]
    if model.format == "gguf":
        finders.reverse()
    if build and not str(build).startswith(BUNDLED):
        finders.insert(0, _on_path)
    elif build:
        finders.insert(0, bundled_or_built if preferred is _on_path else preferred)
    refusals = {}
    for find in finders:
        try:
            return find(kernel.home)
        except inward.InwardError as error:
            refusals[find] = error
    raise refusals[preferred]


def thread_count(kernel: inward.Kernel) -> int | None:
    """llama.cpp counts the machine's cores, and crawls if this process may use fewer."""
    if threads := kernel.settings("llamacpp", Settings).threads:
        return threads
    if (given := os.environ.get("OMP_NUM_THREADS", "")).isdecimal() and int(given):
        return int(given)
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else None
    return allowed if allowed != os.cpu_count() else None


def probe(context: inward.Context) -> Iterator[inward.Capability]:
    if programs := usable(context.kernel):
        attrs = {"formats": ["gguf", "safetensors"], "version": programs[-1].build}
        yield inward.Capability("runtime.infer.llamacpp", attrs=attrs)


def health(context: inward.Context) -> inward.Health:
    found = usable(context.kernel)
    try:
        found = found or [_finders(context.kernel)[0](context.home)]
    except inward.InwardError as error:
        if error.code != "E_NO_RUNTIME":
            raise
        return inward.Health("warning", error.message, recovery=error.recovery)
    names = (p.build if p.name == BUNDLED else f"{p.name} {p.build}" for p in found)
    return inward.Health("ok", ", ".join(names))


def _finders(kernel: inward.Kernel) -> list[Callable[[Path], Program]]:
    engine = kernel.settings("llamacpp", Settings).engine
    return [bundled_or_built, _on_path] if engine == "auto" else [_BY_SETTING[engine]]


def usable(kernel: inward.Kernel) -> list[Program]:
    """Those that the settings allow and that are there, in their order."""
    found = []
    for find in _finders(kernel):
        with suppress(inward.InwardError):
            found.append(find(kernel.home))
    return found


def every_program(home: Path) -> dict[str, Program]:
    """By their names in the settings."""
    found = {}
    for name, find in _BY_SETTING.items():
        with suppress(inward.InwardError):
            found[name] = find(home)
    return found


def bundled_or_built(home: Path) -> Program:
    """A build is only there if it has measured faster."""
    return _built(home) if own_build(home, bundled_version()).exists() else _bundled(home)


@cache
def _package() -> metadata.Distribution:
    try:
        return metadata.distribution(BUNDLED)
    except metadata.PackageNotFoundError:
        raise _missing(f"{BUNDLED} is not installed.", "Install inward-llamacpp again.") from None


@cache
def bundled_version() -> str:
    return _package().version


def _bundled(_home: Path) -> Program:
    flags = processor_flags() if platform.machine() == "x86_64" else None
    lacking = [name.upper() for name in _WHEEL_NEEDS if flags and name not in flags]
    if lacking and "manylinux" in (_package().read_text("WHEEL") or ""):
        message = f"The bundled llama.cpp needs {', '.join(lacking)}, which this processor lacks."
        raise _missing(message, OTHER_PROCESSOR)
    return built_in(None)


def _built(home: Path) -> Program:
    if not (library := own_build(home, bundled_version())).exists():
        raise _missing("No engine was built for this machine.", "Run `inward engines build`.")
    return built_in(library)


def built_in(library: Path | None) -> Program:
    """Every build of one version has the same `build`, and so takes the others' saved states."""
    command = partial(_bundled_command, library)
    return Program(BUNDLED, f"{BUNDLED} {bundled_version()}", command, library)


def _bundled_command(library: Path | None, launch: Launch) -> list[str]:
    return bundled_script(launch._asdict() | {"batch": _batch(launch), "library": library})


def bundled_script(options: dict[str, object]) -> list[str]:
    script = str(Path(__file__).with_name("_bundled.py"))
    return [sys.executable, "-P", script, json.dumps(options, default=str)]


def _on_path(_home: Path) -> Program:
    if not (found := shutil.which(ON_PATH)):
        raise _missing(f"{ON_PATH} is not on PATH.", _INSTALL)
    path = os.path.abspath(found)
    build = _build_of(path, Stamp.of(os.stat(path)))
    return Program(ON_PATH, build, lambda launch: [path, *_flags(launch)])


_BY_SETTING = {"bundled": _bundled, "built": _built, "llama-server": _on_path}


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
