"""What torch would compute on, found without importing it, since that takes seconds."""

import ctypes
import platform
import runpy
import sys
from contextlib import suppress
from functools import cache
from importlib.metadata import distribution
from pathlib import Path

CPU_INFO = Path("/proc/cpuinfo")
_FAST_BFLOAT16 = {"avx512_bf16", "amx_bf16", "bf16"}
_COMPUTE_CAPABILITY_MAJOR = 75  # CUDA's number for that attribute
_FIRST_WITH_BFLOAT16 = 8


def has_gpu() -> bool:
    """Whether torch has a graphics card to compute on. Apple's is llama.cpp's as much."""
    backends = _backends()
    return bool(backends & {"hip", "xpu"} or ("cuda" in backends and _cuda_generation()))


def fastest_dtype() -> str:
    """Half precision only where the hardware computes in it; emulating it is far slower."""
    if "cuda" in _backends() and (generation := _cuda_generation()):
        return "bfloat16" if generation >= _FIRST_WITH_BFLOAT16 else "float16"
    if has_gpu() or (sys.platform, platform.machine()) == ("darwin", "arm64"):
        return "bfloat16"
    with suppress(OSError):
        if _FAST_BFLOAT16.intersection(CPU_INFO.read_text().split()):
            return "bfloat16"
    return "float32"


@cache
def _backends() -> set[str]:
    """What torch was built with. Its version number says that for only some builds."""
    facts = runpy.run_path(str(distribution("torch").locate_file("torch/version.py")))
    return {name for name in ("cuda", "hip", "xpu") if facts.get(name)}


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
