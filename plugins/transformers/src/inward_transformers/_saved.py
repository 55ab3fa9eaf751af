"""A saved state as the tuned path reads it: in pieces, each with a softmax of its own."""

import math
from typing import Protocol

import torch
from torch import Tensor

from inward_transformers._cache import State


class Saved(Protocol):
    """The state of `length` tokens. The last `rest_length` of them are in `rest`, to be copied."""

    length: int
    rest: State
    rest_length: int

    def attend(self, layer: int, rows: Tensor) -> tuple[Tensor, Tensor]:
        """For queries of `[1, group, row, channel]`, what `attend` gives for each piece."""


def attend(
    rows: Tensor, keys: Tensor, values: Tensor, bias: Tensor | None = None
) -> tuple[Tensor, Tensor]:
    """Attention's output, and the logarithm of its softmax's sum."""
    if rows.device.type != "cpu":
        return attend_plainly(rows, keys, values, bias)
    # What `scaled_dot_product_attention` calls. Only this form also gives the sum.
    return torch._scaled_dot_product_flash_attention_for_cpu(rows, keys, values, attn_mask=bias)


def attend_plainly(
    rows: Tensor, keys: Tensor, values: Tensor, bias: Tensor | None
) -> tuple[Tensor, Tensor]:
    """The same on any device."""
    scores = logits(rows, keys) if bias is None else logits(rows, keys) + bias
    return scores.softmax(-1).to(values.dtype) @ values, scores.logsumexp(-1)


def logits(rows: Tensor, keys: Tensor) -> Tensor:
    """Attention's scores before the softmax, in float32."""
    return (rows.float() / math.sqrt(rows.shape[-1])) @ keys.float().mT


class Exact:
    """The first `length` tokens of a whole state, read in place.

    They are dealt out in equal pieces, since torch gives a thread only whole heads.
    """

    def __init__(self, state: State, length: int) -> None:
        threads, groups = torch.get_num_threads(), state["0.keys"].shape[1]
        self._count = min(length, threads // math.gcd(threads, groups))
        self.length, self.rest_length = length, length % self._count
        dealt = length - self.rest_length
        self.rest: State = {name: tensor[:, :, dealt:length] for name, tensor in state.items()}
        self._pieces = {
            name: tensor[0, :, :dealt].unflatten(1, (self._count, -1)).transpose(0, 1)
            for name, tensor in state.items()
        }

    def attend(self, layer: int, rows: Tensor) -> tuple[Tensor, Tensor]:
        keys, values = self._pieces[f"{layer}.keys"], self._pieces[f"{layer}.values"]
        return attend(rows.expand(self._count, -1, -1, -1), keys, values)
