"""Builds xllamacpp from its source for this machine, and keeps the build if it is faster."""

import os
import shutil
import sys
import time
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Literal, NamedTuple

import inward
from inward.processes import contained
from inward.storage import explaining_os_errors, locked, make_folder, open_private
from inward_llamacpp._engines._features import features_of
from inward_llamacpp._engines._measuring import Speed, measure, sample_model
from inward_llamacpp._machine import DRAFT, builds_folder, own_build
from inward_llamacpp._programs import BUNDLED, built_in, bundled_or_built, bundled_version

Target = Literal["cpu", "cuda", "vulkan"]

# They would need Go, Rust and a download, for HTTPS and a second kind of grammar.
_LEFT_OUT = "-DLLAMA_BUILD_BORINGSSL=OFF -DLLAMA_OPENSSL=OFF -DLLAMA_LLGUIDANCE=OFF"
_GPU_TOOLS = {"cuda": ("nvcc", "the CUDA toolkit"), "vulkan": ("glslc", "the Vulkan SDK")}
_COMPILED, _FILES = b"Building C", 230  # about; a GPU has more
_MAX_JOBS = 8  # each takes up to a gigabyte
_GAIN = 1.05  # less is noise


class Outcome(NamedTuple):
    """`former` is the speed of the build that was in use, if that runs at all."""

    is_kept: bool
    features: tuple[str, ...]
    speed: Speed
    former: Speed | None


@explaining_os_errors("build the engine")
def build(kernel: inward.Kernel, target: Target, progress: inward.Progress) -> Outcome:
    """Raises `InwardError` if a tool is missing or the build fails. Nothing has changed then."""
    _check_tools(target)
    version, draft = bundled_version(), make_folder(builds_folder(kernel.home)) / DRAFT
    with locked(draft.with_suffix(".lock"), wait=False) as is_ours:
        if not is_ours:
            raise inward.InwardError(
                "Another build is under way in this home.", recovery="Let it end.", code="E_BUSY"
            )
        shutil.rmtree(draft, ignore_errors=True)
        try:
            _compile(version, target, make_folder(draft), progress)
            outcome = _compared(kernel, draft / "library", progress)
            if outcome.is_kept:
                with suppress(FileNotFoundError):
                    own_build(kernel.home, version).rename(draft / "former")
                (draft / "library").rename(own_build(kernel.home, version))
            return outcome
        finally:
            shutil.rmtree(draft, ignore_errors=True)


def _check_tools(target: Target) -> None:
    compilers = ["cl"] if os.name == "nt" else ["c++", "g++", "clang++"]
    needs = {
        "a C++ compiler": os.environ.get("CXX", "").split()[:1] or compilers,
        "CMake": ["cmake"],
        "Ninja or make": ["ninja", "make", "nmake"],
        "pip or uv": [sys.executable if find_spec("pip") else "uv"],
    }
    if target in _GPU_TOOLS:
        program, package = _GPU_TOOLS[target]
        needs[f"{program}, of {package}"] = [program]
    if missing := [
        name for name, programs in needs.items() if not any(map(shutil.which, programs))
    ]:
        raise inward.InwardError(
            f"The build needs what is not on PATH: {'; '.join(missing)}.",
            recovery="Install that. On Debian a build for the processor needs `apt install "
            "build-essential cmake python3-dev`; on macOS, `brew install cmake`.",
            code="E_NO_COMPILER",
        )


def _compile(version: str, target: Target, draft: Path, progress: inward.Progress) -> None:
    installer = [sys.executable, "-m", "pip"] if find_spec("pip") else ["uv", "pip"]
    command = [
        *(*installer, "install", "--verbose", "--no-deps", "--target", str(draft / "library")),
        "--no-cache-dir",  # a cached wheel may be for another processor or target
        *(() if find_spec("pip") else ("--python", sys.executable)),
        *("--no-binary", BUNDLED, f"{BUNDLED}=={version}"),
    ]
    log, label = draft.with_name("build.log"), "Compiling llama.cpp"
    with (
        open_private(log, "wb") as output,
        contained(command, stdout=output, stderr=output, env=_variables(target, draft)) as process,
    ):
        while process.poll() is None:
            if compiled := log.read_bytes().count(_COMPILED):
                progress(label, compiled, max(_FILES, compiled + 1), unit="files")
            else:
                progress(f"Fetching the source of {BUNDLED} {version}")
            time.sleep(0.2)
    if process.returncode:
        lines = (line.strip() for line in log.read_text(errors="replace").splitlines())
        errors = list(dict.fromkeys(line for line in lines if "error" in line.lower()[:200]))
        raise inward.InwardError(
            "The build failed, and nothing was changed."
            + "".join(f"\n{e:.300}" for e in errors[:5]),
            recovery=f"All that it said is in {log}.",
            code="E_BUILD",
        )
    log.unlink()


def _variables(target: Target, draft: Path) -> dict[str, str]:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    defaults = {"NPROC": str(min(cores or 1, _MAX_JOBS))}
    if shutil.which("ninja"):
        defaults["CMAKE_GENERATOR"] = "Ninja"
    ours = {
        "CMAKE_ARGS": f"{_LEFT_OUT} {os.environ.get('CMAKE_ARGS', '')}",
        "TMPDIR": str(make_folder(draft / "work")),  # so that it goes with the draft
        "PYTHONUNBUFFERED": "1",
    }
    if target != "cpu":
        ours[f"XLLAMACPP_BUILD_{target.upper()}"] = "1"
    return {**defaults, **os.environ, **ours}


def _compared(kernel: inward.Kernel, library: Path, progress: inward.Progress) -> Outcome:
    progress("Measuring both builds")
    features, former = features_of(program := built_in(library)), None
    with sample_model() as sample:
        speed = measure(kernel, program, sample)
        with suppress(inward.InwardError):
            former = measure(kernel, bundled_or_built(kernel.home), sample)
    is_faster = not former or former.seconds_for() > _GAIN * speed.seconds_for()
    return Outcome(is_faster, features, speed, former)
