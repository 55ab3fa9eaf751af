"""Attention over a long cache on a CPU, without repeating the key-value heads."""

from typing import Any

import torch
from torch.nn.functional import scaled_dot_product_attention
from transformers import AttentionInterface, AttentionMaskInterface
from transformers.integrations.sdpa_attention import sdpa_attention_forward
from transformers.masking_utils import sdpa_mask

NAME = "inward_grouped"


def grouped_attention(
    module: torch.nn.Module,
    query: torch.Tensor,
    key: torch.Tensor,
    value: torch.Tensor,
    attention_mask: torch.Tensor | None,
    **options: Any,
) -> tuple[torch.Tensor, None]:
    """The same result as the stock `sdpa` path, to which every unusual case falls back."""
    batch, heads, length, width = query.shape
    is_plain = options.get("softcap") is None and options.get("position_bias") is None
    scale = options.get("scaling")
    if is_plain and attention_mask is not None:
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


AttentionInterface.register(NAME, grouped_attention)
AttentionMaskInterface.register(NAME, sdpa_mask)
