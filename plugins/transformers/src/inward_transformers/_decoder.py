"""The tuned path: Llama-like layers on a CPU, going on from a saved state that is never copied.

It computes what the model's own code does, with the same weights and far fewer calls.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from inward_transformers._cache import State, can_cut, new_cache

MODELS = frozenset({"llama", "mistral", "qwen2", "qwen3"})
"""Those that are tested to answer as their own code does."""

# What `scaled_dot_product_attention` calls. Only this form also gives the softmax's denominator.
_attend = torch._scaled_dot_product_flash_attention_for_cpu
_FEW_TOKENS = 32


class _Weights(NamedTuple):
    weight: Tensor
    bias: Tensor | None


class _Rotation(NamedTuple):
    cos: Tensor
    signed_sin: Tensor


def covers(module: Any) -> bool:
    """Whether the tuned path would give this model's answers."""
    config = module.config
    return (
        config.model_type in MODELS
        and config.hidden_act == "silu"
        and module.device.type == "cpu"
        and all(
            type(part) is torch.nn.Linear
            for name, part in module.named_modules()
            if name.endswith("_proj")
        )
        and can_cut(new_cache(config, 0))
    )


class Decoder:
    """A model's weights, gathered once so that a step looks nothing up."""

    def __init__(self, module: Any) -> None:
        self.config = module.config
        self.embed, self.rotate = module.model.embed_tokens, module.model.rotary_emb
        self.norm, self.head = module.model.norm.weight, module.lm_head.weight
        self.layers = [
            {
                name.rpartition(".")[2]: _Weights(part.weight, getattr(part, "bias", None))
                for name, part in layer.named_modules()
                if hasattr(part, "weight")
            }
            for layer in module.model.layers
        ]


class Continuation:
    """One generation. It reads the first `start` tokens of `saved` in place, and keeps the rest.

    The saved tokens are dealt out in equal pieces, since torch gives a thread only whole heads.
    """

    def __init__(self, decoder: Decoder, saved: State, start: int, capacity: int) -> None:
        self._decoder, self._start = decoder, start
        _, self._groups, _, self._width = saved["0.keys"].shape
        threads = torch.get_num_threads()
        self._pieces = min(start, threads // math.gcd(threads, self._groups))
        self._shared = start - start % self._pieces
        self._length = start - self._shared
        self._saved: dict[str, Tensor] = {}
        self._room: dict[str, Tensor] = {}
        for name, tensor in saved.items():
            self._saved[name] = (
                tensor[0, :, : self._shared].unflatten(1, (self._pieces, -1)).transpose(0, 1)
            )
            room = tensor.new_empty(1, self._groups, capacity - self._shared, self._width)
            room[:, :, : self._length] = tensor[:, :, self._shared : start]
            self._room[name] = room

    def restore(self, state: State, *, saved: int, wanted: int) -> int:
        """Take the first tokens of what another continuation of the same start exported."""
        count = min(saved, wanted)
        for name, tensor in state.items():
            self._room[name][:, :, self._length : self._length + count] = tensor[:, :, :count]
        self._length += count
        return count

    def export(self) -> State:
        """The state of the tokens since `start`."""
        own = slice(self._start - self._shared, self._length)
        return {name: room[:, :, own].clone() for name, room in self._room.items()}

    @torch.inference_mode()
    def forward(self, chunk: Sequence[int]) -> Tensor:
        """Add a few tokens, and give the next logits."""
        decoder, before, count = self._decoder, self._length, len(chunk)
        self._length += count
        hidden = decoder.embed(torch.tensor(chunk))
        positions = torch.arange(before, self._length)[None] + self._shared
        cos, sin = (table[0, :, None] for table in decoder.rotate(hidden, positions))
        first, second = sin.chunk(2, -1)
        turn, mask = _Rotation(cos, torch.cat((-first, second), -1)), None
        if count > 1:
            future = hidden.new_full((count, self._length), -torch.inf).triu(before + 1)
            mask = future.repeat(decoder.config.num_attention_heads // self._groups, 1)
        for index, layer in enumerate(decoder.layers):
            normed = self._norm(hidden, layer["input_layernorm"].weight)
            hidden = hidden + _linear(
                self._attention(index, layer, normed, turn, mask), *layer["o_proj"]
            )
            normed = self._norm(hidden, layer["post_attention_layernorm"].weight)
            gated = functional.silu(_linear(normed, *layer["gate_proj"])) * _linear(
                normed, *layer["up_proj"]
            )
            hidden = hidden + _linear(gated, *layer["down_proj"])
        return functional.linear(self._norm(hidden[-1], decoder.norm), decoder.head)

    def _attention(
        self,
        index: int,
        layer: dict[str, _Weights],
        hidden: Tensor,
        turn: _Rotation,
        mask: Tensor | None,
    ) -> Tensor:
        count, groups, width, end = len(hidden), self._groups, self._width, self._length
        query, key, value = (
            _linear(hidden, *layer[name]).view(count, -1, width)
            for name in ("q_proj", "k_proj", "v_proj")
        )
        if "q_norm" in layer:
            query, key = (
                self._norm(query, layer["q_norm"].weight),
                self._norm(key, layer["k_norm"].weight),
            )
        both = torch.cat((query, key), 1)
        both = (both * turn.cos + both.roll(width // 2, -1) * turn.signed_sin).transpose(0, 1)
        names = f"{index}.keys", f"{index}.values"
        keys, values = (self._room[name][:, :, :end] for name in names)
        keys[0, :, end - count :], values[0, :, end - count :] = (
            both[-groups:],
            value.transpose(0, 1),
        )

        # The heads of a group become rows of one query, so each key is read once, not once a head.
        rows = both[:-groups].reshape(1, groups, -1, width)
        old, old_sums = _attend(
            rows.expand(self._pieces, -1, -1, -1), self._saved[names[0]], self._saved[names[1]]
        )
        new, new_sums = _attend(rows, keys, values, attn_mask=mask)
        # Each piece had a softmax of its own; their denominators weigh them as one would have.
        shares = torch.cat((old_sums, new_sums)).softmax(0)[..., None]
        output = (torch.cat((old, new)) * shares).sum(0).to(hidden.dtype)
        return output.reshape(-1, count, width).transpose(0, 1).reshape(count, -1)

    def _norm(self, hidden: Tensor, weight: Tensor) -> Tensor:
        return (
            torch.rms_norm(hidden, weight.shape, None, self._decoder.config.rms_norm_eps) * weight
        )


def _linear(inputs: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    if 1 < len(inputs) <= _FEW_TOKENS and inputs.dtype == torch.float32:
        output = (weight @ inputs.T).T.contiguous()  # the same product, in about half the time
        return output if bias is None else output + bias
    return functional.linear(inputs, weight, bias)
