"""What a slot is bound to. llama.cpp itself would restore one that anything else had made."""

import re
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any

import inward
from inward.internalize import ModelError
from inward_llamacpp._conversion._blueprint import blueprint_of, cannot_convert
from inward_llamacpp._machine import has_metal
from inward_llamacpp._programs import BUNDLED, find_program

_CHOICES = {
    "quantization": ("Q8_0", "Q5_1", "Q5_0", "Q4_1", "Q4_0", "F16", "BF16", "F32"),
    "cache_type": ("f16", "bf16", "f32", "q8_0", "q5_0", "q5_1", "q4_0", "q4_1"),
    "template": ("plain", "chatml"),
}
_PARAMETERS = (*_CHOICES, "window", "flash_attention", "lead")
_DEFAULT_MAX_WINDOW = 32_768  # a longer file is quicker to ask as a collection
_SETTINGS_BYTES, _HEADER_BYTES = 1 << 16, 1 << 25  # a GGUF file's start; with its vocabulary
# A GGUF key, its type (4 is a 32-bit number, 8 a string), and its value.
_CONTEXT_LENGTH = re.compile(rb"\.context_length\x04\0\0\0(....)", re.DOTALL)
_CHAT_TEMPLATE = b"tokenizer.chat_template\x08\0\0\0"


def bind(kernel: inward.Kernel, model: inward.Model, params: Mapping[str, Any]) -> dict[str, Any]:
    is_new = "build" not in params  # an artifact keeps the defaults that it was made with
    advised = model.advice.params if model.advice and is_new else {}
    bound: dict[str, Any] = {"model_id": model.id, "cache_type": "f16"}
    bound |= _checked({k: v for k, v in advised.items() if k in _PARAMETERS} | dict(params))
    bound.setdefault("window", min(own_window(model) or _DEFAULT_MAX_WINDOW, _DEFAULT_MAX_WINDOW))
    if model.format == "gguf":
        _check_gguf(model, bound)
    else:
        bound.setdefault("quantization", "Q8_0")
        _check_attention(model, bound["window"])
    program = find_program(kernel, model, build=params.get("build"))
    if is_new:
        if not _has_template(model):
            bound.setdefault("template", "plain")
        # On a CPU, flash attention halves the speed of a long document's answers.
        if program.name == BUNDLED and not has_metal():
            bound.setdefault("flash_attention", bound["cache_type"].startswith("q"))
    return bound | {"build": program.build}


@lru_cache(maxsize=8)
def own_window(model: inward.Model) -> int | None:
    """The length that the model was trained for, if it says."""
    if model.format != "gguf":
        return blueprint_of(model).config.max_position_embeddings
    match = _CONTEXT_LENGTH.search(_start_of(Path(str(model.path)), _SETTINGS_BYTES))
    return int.from_bytes(match[1], "little") if match else None


def _checked(params: Mapping[str, Any]) -> dict[str, Any]:
    if unknown := params.keys() - {*_PARAMETERS, "model_id", "build"}:
        raise inward.UsageError(
            f"The profile llamacpp has no parameter {min(unknown)!r}.",
            recovery=f"It takes {', '.join(_PARAMETERS)}.",
        )
    checked: dict[str, Any] = {}
    for name in params.keys() & _CHOICES:
        spellings = {choice.lower(): choice for choice in _CHOICES[name]}
        if (given := str(params[name]).lower()) not in spellings:
            raise _wrong(name, params[name], f"Use {', '.join(_CHOICES[name])}.")
        checked[name] = spellings[given]
    if window := params.get("window"):
        if type(window) is not int or not 0 < window < 1 << 31:
            raise _wrong("window", window, "Give a number of tokens.")
        checked["window"] = window
    if (flash := params.get("flash_attention")) is not None:
        if type(flash) is not bool:
            raise _wrong("flash_attention", flash, "Give true or false.")
        if not flash and checked.get("cache_type", "").startswith("q"):
            raise _wrong("flash_attention", flash, "A quantized cache_type needs it.")
        checked["flash_attention"] = flash
    if (lead := params.get("lead")) is not None:
        checked["lead"] = str(lead)
    return checked


def _wrong(name: str, value: object, recovery: str) -> inward.UsageError:
    message = f"The profile llamacpp cannot take {name}={value!s:.80}."
    return inward.UsageError(message, recovery=recovery)


def _check_gguf(model: inward.Model, params: Mapping[str, Any]) -> None:
    if "quantization" in params:
        raise inward.UsageError(
            f"{model.name} is a GGUF file, so its quantization is fixed.",
            recovery="Leave out that parameter, which is for safetensors models.",
        )
    others = (file for file in model.files if file != model.path)
    if any(b"adapter.type" in _start_of(file, _SETTINGS_BYTES) for file in others):
        raise ModelError(
            f"{model.name} has a LoRA adapter, which the profile llamacpp would not apply.",
            recovery="Merge the adapter into the weights.",
            code="E_UNSUPPORTED_MODEL",
        )


def _check_attention(model: inward.Model, window: int) -> None:
    """llama.cpp gives these models full attention, which is the same within their window."""
    config = blueprint_of(model).config
    if config.use_sliding_window and (reach := config.sliding_window) and reach < window:
        raise cannot_convert(
            model,
            f"it attends to only the last {reach} tokens, and llama.cpp would attend to all",
            f"Give --param window={reach}.",
        )


@lru_cache(maxsize=8)
def _has_template(model: inward.Model) -> bool:
    """For a GGUF file without one, llama.cpp would assume ChatML and say nothing."""
    if model.format != "gguf":
        return bool(blueprint_of(model).template)
    return _CHAT_TEMPLATE in _start_of(Path(str(model.path)), _HEADER_BYTES)


def _start_of(path: Path, size: int) -> bytes:
    with path.open("rb") as file:
        return file.read(size)
