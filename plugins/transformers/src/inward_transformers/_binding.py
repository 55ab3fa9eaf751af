"""What an artifact is bound to. No torch here, so that asking a server starts quickly."""

import ctypes
import platform
import sys
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import inward

DTYPES = ("bfloat16", "float16", "float32")
CPU_INFO = Path("/proc/cpuinfo")
_FAST_BFLOAT16 = {"avx512_bf16", "amx_bf16", "bf16"}
_COMPUTE_CAPABILITY_MAJOR = 75  # CUDA's number for that attribute
_FIRST_WITH_BFLOAT16 = 8


def bind(model: inward.Model, params: Mapping[str, Any]) -> dict[str, Any]:
    return _bind("kv", model, params, {})


def bind_compact(model: inward.Model, params: Mapping[str, Any]) -> dict[str, Any]:
    return _bind("kv-compact", model, params, {"keep": (0.01, 1), "bits": (1.5, 16)})


def _bind(
    profile: str,
    model: inward.Model,
    params: Mapping[str, Any],
    ranges: Mapping[str, tuple[float, float]],
) -> dict[str, Any]:
    if unknown := params.keys() - {"dtype", "model_id", *ranges}:
        raise inward.UsageError(
            f"The profile {profile} has no parameter {min(unknown)!r}.",
            recovery=f"It takes only {', '.join([*ranges, 'dtype'])}.",
        )
    if (dtype := params.get("dtype", "auto")) not in ("auto", *DTYPES):
        raise inward.UsageError(
            f"{dtype!r} is no number format.", recovery=f"Use auto, {', '.join(DTYPES)}."
        )
    for name, (least, most) in ranges.items():
        if type(params[name]) not in (int, float) or not least <= params[name] <= most:
            raise inward.UsageError(
                f"The profile {profile} cannot take {name}={params[name]}.",
                recovery=f"Give a number from {least} to {most}.",
            )
    numbers = {name: float(params[name]) for name in ranges}  # so that 4 and 4.0 give one id
    return numbers | {"model_id": model.id, "dtype": fastest_dtype() if dtype == "auto" else dtype}


def fastest_dtype() -> str:
    """Half precision only where the hardware computes in it; emulating it is far slower."""
    build = version("torch").partition("+")[2]
    if build.startswith(("rocm", "xpu")) or (sys.platform, platform.machine()) == (
        "darwin",
        "arm64",
    ):
        return "bfloat16"
    if build != "cpu" and (generation := _cuda_generation()):
        return "bfloat16" if generation >= _FIRST_WITH_BFLOAT16 else "float16"
    with suppress(OSError):
        if _FAST_BFLOAT16.intersection(CPU_INFO.read_text().split()):
            return "bfloat16"
    return "float32"


@cache
def _cuda_generation() -> int | None:
    """The major compute capability of the first GPU that CUDA lets this process see."""
    with suppress(OSError):
        driver = ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
        device, major = ctypes.c_int(), ctypes.c_int()
        if not (
            driver.cuInit(0)
            or driver.cuDeviceGet(ctypes.byref(device), 0)
            or driver.cuDeviceGetAttribute(ctypes.byref(major), _COMPUTE_CAPABILITY_MAJOR, device)
        ):
            return major.value
    return None
