"""What a build computes with, and what this machine has beyond that."""

import re
import shutil
import subprocess
from collections.abc import Collection

import inward
from inward_llamacpp._failures import ending_of, unfit_machine
from inward_llamacpp._machine import processor_flags
from inward_llamacpp._programs import BUNDLED, Program, bundled_script, usable

# By what llama.cpp says of itself.
_FEATURES = {
    "only SSE3": r"\bSSE3 = 1(?!.*AVX2 = 1)",
    "AVX2": "AVX2 = 1",
    "AVX-512": "AVX512 = 1",
    "VNNI": "VNNI = 1",
    "AMX": "AMX_INT8 = 1",
    "NEON": "NEON = 1",
    "I8MM": "MATMUL_INT8 = 1",
    "SVE": "SVE = 1",
    "Metal": r"\b(Metal|MTL)\d*\b",
    "CUDA": r"\bCUDA\d*\b",
    "ROCm": r"\bROCm\d*\b",
    "Vulkan": r"\bVulkan\d*\b",
}
# By Linux's flags: those that make a model faster, and that a wheel cannot count on.
_WORTH_A_BUILD = {"AVX-512": "avx512f", "VNNI": "avx_vnni", "AMX": "amx_int8", "I8MM": "i8mm"}
_ON_A_CARD = {"CUDA", "ROCm", "Vulkan"}
_SECONDS = 60


def features_in(said: str) -> tuple[str, ...]:
    return tuple(name for name, pattern in _FEATURES.items() if re.search(pattern, said))


def features_of(program: Program) -> tuple[str, ...]:
    """For a build of xllamacpp, which is loaded in a process of its own. Raises `InwardError`."""
    command = bundled_script({"library": program.library, "describe": True})
    try:
        done = subprocess.run(
            command, capture_output=True, errors="replace", timeout=_SECONDS, check=False
        )
    except subprocess.TimeoutExpired:
        raise inward.InwardError(
            f"The engine did not start within {_SECONDS} s.", recovery="Check the card's driver."
        ) from None
    if not done.returncode:
        return features_in(done.stdout)
    again = "Run `inward engines build`." if program.library else "Install inward-llamacpp again."
    raise unfit_machine(BUNDLED, done.returncode, done.stderr) or inward.InwardError(
        f"It {ending_of(done.returncode)}: {done.stderr.strip()[-300:]}", recovery=again
    )


def has_nvidia_card() -> bool:
    if not (tool := shutil.which("nvidia-smi")):
        return False
    try:
        done = subprocess.run([tool, "-L"], capture_output=True, timeout=_SECONDS, check=False)
    except subprocess.TimeoutExpired:
        return False
    return done.stdout.startswith(b"GPU ")


def unused(features: Collection[str]) -> str:
    """A sentence on what would make a build with these features faster, or nothing."""
    if _ON_A_CARD & set(features):
        return ""
    if has_nvidia_card():
        return "The graphics card goes unused: run `inward engines build --for cuda`."
    flags = processor_flags()
    idle = [name for name, flag in _WORTH_A_BUILD.items() if flag in flags and name not in features]
    if not idle:
        return ""
    return f"The processor's {' and '.join(idle)} goes unused: run `inward engines build`."


def health(context: inward.Context) -> inward.Health | None:
    """An engine that could be faster is no fault, so it does not fail `doctor --strict`."""
    program = next((p for p in usable(context.kernel) if p.name == BUNDLED), None)
    if not program:
        return None
    try:
        features = features_of(program)
    except inward.InwardError as error:
        if error.code != "E_NO_RUNTIME":
            raise
        return inward.Health("warning", error.message, recovery=error.recovery)
    built = "built here" if program.library else "built"
    return inward.Health("ok", f"{built} with {', '.join(features)}. {unused(features)}".strip())
