"""What a `kv` artifact is bound to, and the device and number format that it is made with."""

from collections.abc import Mapping
from typing import Any

import torch

import inward

DTYPES = {"bfloat16": torch.bfloat16, "float16": torch.float16, "float32": torch.float32}
_FAST_BFLOAT16 = ("avx512_bf16", "amx_bf16", "bf16")


def bind(model: inward.Model, params: Mapping[str, Any]) -> dict[str, Any]:
    if unknown := params.keys() - {"dtype", "model_id"}:
        raise inward.UsageError(
            f"The profile kv has no parameter {min(unknown)!r}.", recovery="It takes only dtype."
        )
    if (dtype := params.get("dtype", "auto")) not in ("auto", *DTYPES):
        raise inward.UsageError(
            f"{dtype!r} is no number format.", recovery=f"Use auto, {', '.join(DTYPES)}."
        )
    return {"model_id": model.id, "dtype": fastest_dtype() if dtype == "auto" else dtype}


def best_device() -> torch.device:
    """A GPU if there is one."""
    return torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")


def fastest_dtype() -> str:
    """Half precision only where the hardware computes in it; emulating it is far slower."""
    match best_device().type:
        case "cpu":
            features = torch.cpu.get_capabilities()
            return "bfloat16" if any(map(features.get, _FAST_BFLOAT16)) else "float32"
        case "cuda" if not torch.cuda.is_bf16_supported(including_emulation=False):
            return "float16"
    return "bfloat16"
