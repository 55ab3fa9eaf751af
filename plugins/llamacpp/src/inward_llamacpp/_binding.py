"""What a slot is bound to. llama-server itself would restore one that anything else had made."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import inward
from inward.internalize import ModelError
from inward_llamacpp._program import find_program

CACHE_TYPES = ("f16", "bf16", "f32", "q8_0", "q5_0", "q5_1", "q4_0", "q4_1")
DEFAULT_MAX_WINDOW = 32_768  # llama-server takes the memory for a whole window at its start
_HEADER_BYTES = 1 << 16
# A GGUF key, its type (4 is a 32-bit number), and its value.
_CONTEXT_LENGTH = re.compile(rb"\.context_length\x04\0\0\0(....)", re.DOTALL)


def bind(model: inward.Model, params: Mapping[str, Any]) -> dict[str, Any]:
    if unknown := params.keys() - {"cache_type", "window", "model_id", "build"}:
        raise inward.UsageError(
            f"The profile llamacpp has no parameter {min(unknown)!r}.",
            recovery="It takes cache_type and window.",
        )
    if (cache_type := params.get("cache_type", CACHE_TYPES[0])) not in CACHE_TYPES:
        raise inward.UsageError(
            f"{cache_type!r} is no cache type.", recovery=f"Use {', '.join(CACHE_TYPES)}."
        )
    window = params.get("window") or _default_window(Path(str(model.path)))
    if type(window) is not int or not 0 < window < 1 << 31:
        raise inward.UsageError(f"{window!r} is no window.", recovery="Give a number of tokens.")
    if any(file != model.path and b"adapter.type" in _header(file) for file in model.files):
        raise ModelError(
            f"{model.name} has a LoRA adapter, which the profile llamacpp would not apply.",
            recovery="Merge the adapter into the weights.",
            code="E_UNSUPPORTED_MODEL",
        )
    build = find_program().build
    return {"model_id": model.id, "build": build, "cache_type": cache_type, "window": window}


def _default_window(weights: Path) -> int:
    match = _CONTEXT_LENGTH.search(_header(weights))
    return (
        min(int.from_bytes(match[1], "little"), DEFAULT_MAX_WINDOW) if match else DEFAULT_MAX_WINDOW
    )


def _header(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(_HEADER_BYTES)
