"""Says why llama.cpp's server ended, from its exit code and its log."""

import os
import re
import signal
from pathlib import Path
from typing import IO

import inward
from inward.internalize import ModelError
from inward_llamacpp._programs import OTHER_PROCESSOR

_LOG_TAIL_BYTES = 8192
_ERROR_LINE = re.compile(r"error\b|failed|unknown|invalid", re.IGNORECASE)
_LOG_PREFIX = re.compile(r"^[\d.]+ [A-Z] ")
_ILLEGAL_INSTRUCTION = (-signal.SIGILL, 0xC000001D)  # the second is Windows's
_ABOUT_THE_FORMAT = re.compile("architecture|hyperparameters|vocabulary|tensor|key not found")
_OLLAMA_BLOB = re.compile("sha256-[0-9a-f]{64}")


def ending_of(code: int | None) -> str | None:
    """How a process ended, if it has."""
    if code is None:
        return None
    return f"was killed by signal {-code}" if code < 0 else f"exited with {code}"


def complaints(log: IO[bytes]) -> str:
    """The first errors near the end of a log, since the later ones only follow from them."""
    log.seek(max(0, log.seek(0, os.SEEK_END) - _LOG_TAIL_BYTES))
    lines = log.read().decode(errors="replace").splitlines()
    errors = [_LOG_PREFIX.sub("", line) for line in lines if " E " in line[:20]]
    unlabelled = (line for line in lines if not _LOG_PREFIX.match(line))
    errors = errors or [line for line in unlabelled if _ERROR_LINE.search(line)]
    return "".join(f"\n{line:.300}" for line in list(dict.fromkeys(errors))[:5])


def unfit_machine(program: str, code: int | None, said: str) -> inward.InwardError | None:
    """The error for a program that cannot run here, whatever the model."""
    if code in _ILLEGAL_INSTRUCTION:
        problem, recovery = "uses instructions that this processor lacks", OTHER_PROCESSOR
    elif "libgomp" in said:
        problem = "needs the system's OpenMP library, libgomp"
        recovery = "Install it: `apt install libgomp1`, or `dnf install libgomp`."
    else:
        return None
    return inward.InwardError(f"{program} {problem}.", recovery=recovery, code="E_NO_RUNTIME")


def load_failure(
    program: str, model: inward.Model, code: int | None, said: str
) -> inward.InwardError:
    """The error for a server that never got ready."""
    if unfit := unfit_machine(program, code, said):
        return unfit
    if _OLLAMA_BLOB.fullmatch(Path(str(model.path)).name) and _ABOUT_THE_FORMAT.search(said):
        return ModelError(
            f"{model.name} is in a form of GGUF that needs Ollama's own patch to llama.cpp, as its "
            f"published gemma3, gpt-oss, qwen3.5 and others do.{said}",
            recovery="Take the same model from Hugging Face: --model ORG/REPO-GGUF:Q4_K_M.",
            code="E_UNSUPPORTED_MODEL",
        )
    return ModelError(
        f"{program} cannot load {model.name}: it {ending_of(code) or 'never got ready'}.{said}",
        recovery="A new kind of model needs a newer llama.cpp. To need less memory, take a "
        "smaller model or give --param window=N.",
    )
