"""What an artifact is bound to. No torch here, so that asking a server starts quickly."""

from collections.abc import Mapping
from typing import Any

import inward
from inward_transformers._hardware import fastest_dtype

DTYPES = ("bfloat16", "float16", "float32")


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
