"""Attention over a long cache on a CPU, without copying it or repeating its key-value heads."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import torch
from torch.nn.functional import scaled_dot_product_attention
from transformers import AttentionInterface, AttentionMaskInterface
from transformers.integrations.sdpa_attention import sdpa_attention_forward
from transformers.masking_utils import sdpa_mask

NAME = "inward_grouped"
IN_PLACE_MODELS = frozenset({"llama", "mistral", "qwen2", "qwen3"})
"""Those that are tested to pass a `Prefix` down to their attention, and to need nothing else."""

# What `scaled_dot_product_attention` calls. Only this form also gives the softmax's denominator.
_attend = torch._scaled_dot_product_flash_attention_for_cpu


class Prefix(NamedTuple):
    """The first `length` tokens of a saved state, which are read where they lie."""

    state: Mapping[str, torch.Tensor]
    length: int


def grouped_attention(
    module: torch.nn.Module,
    query: torch.Tensor,
    key: torch.Tensor,
    value: torch.Tensor,
    attention_mask: torch.Tensor | None,
    saved_prefix: Prefix | None = None,
    **options: Any,
) -> tuple[torch.Tensor, None]:
    """The same result as the stock `sdpa` path, to which every unusual case falls back."""
    batch, heads, length, width = query.shape
    is_plain = options.get("softcap") is None and options.get("position_bias") is None
    scale = options.get("scaling")
    if saved_prefix:
        output = _attend_to_both(query, saved_prefix, module.layer_idx, key, value, scale)
    elif is_plain and attention_mask is not None:
        output = scaled_dot_product_attention(
            query, key, value, attention_mask, scale=scale, enable_gqa=True
        )
    elif is_plain and length == 1:
        # The heads of a group become rows of one query, so each key is read once, not once a head.
        rows = query.reshape(batch, key.shape[1], -1, width)
        output = scaled_dot_product_attention(rows, key, value, scale=scale)
    else:
        return sdpa_attention_forward(module, query, key, value, attention_mask, **options)
    return output.reshape(batch, heads, length, -1).transpose(1, 2).contiguous(), None


def _attend_to_both(
    query: torch.Tensor,
    prefix: Prefix,
    layer: object,
    key: torch.Tensor,
    value: torch.Tensor,
    scale: float | None,
) -> torch.Tensor:
    """Attend to the prefix and to the tokens since, and weigh the two as one softmax would."""
    (batch, heads, length, width), (_, groups, recent, _) = query.shape, key.shape
    rows, mask = query.reshape(batch, groups, -1, width), None
    if length > 1:
        future = query.new_full((length, recent), -torch.inf).triu(recent - length + 1)
        mask = future.repeat(heads // groups, 1)
    saved = (prefix.state[f"{layer}.{kind}"][:, :, : prefix.length] for kind in ("keys", "values"))
    old, old_weight = _attend(rows, *saved, scale=scale)  # type: ignore[arg-type]
    new, new_weight = _attend(rows, key, value, attn_mask=mask, scale=scale)
    share = (old_weight - new_weight).sigmoid()[..., None]
    return torch.lerp(new.float(), old.float(), share).to(query.dtype)


AttentionInterface.register(NAME, grouped_attention)
AttentionMaskInterface.register(NAME, sdpa_mask)
