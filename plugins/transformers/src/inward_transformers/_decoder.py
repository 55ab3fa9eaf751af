"""The tuned path: Llama-like layers, going on from a saved state that is never copied.

It computes what the model's own code does, with the same weights and far fewer calls.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from inward_transformers._cache import State, can_cut, new_cache
from inward_transformers._saved import Saved, attend

MODELS = frozenset({"llama", "mistral", "qwen2", "qwen3"})
"""Those that are tested to answer as their own code does."""

Watcher = Callable[[int, Tensor, Tensor, Tensor], None]
"""Is shown a layer's index, its input, its queries and the logarithms of their softmax sums."""

_FEW_TOKENS = 48
_EVERYONE = -1


class _Weights(NamedTuple):
    weight: Tensor
    bias: Tensor | None


class Rotation(NamedTuple):
    """The rotary embedding of some positions, for tensors of `[position, head, channel]`."""

    cos: Tensor
    signed_sin: Tensor

    def apply(self, heads: Tensor) -> Tensor:
        return heads * self.cos + heads.roll(heads.shape[-1] // 2, -1) * self.signed_sin

    def inverse(self) -> "Rotation":
        gain = self.cos.square() + self.signed_sin.square()  # not 1 under YaRN
        return Rotation(self.cos / gain, -self.signed_sin / gain)


def covers(config: Any) -> bool:
    """Whether the tuned path would give this model's answers."""
    return (
        config.model_type in MODELS
        and config.hidden_act == "silu"
        and not getattr(config, "quantization_config", None)
        and can_cut(new_cache(config, 0))
    )


class Decoder:
    """A model's weights, gathered once so that a step looks nothing up."""

    def __init__(self, module: Any) -> None:
        self.config = module.config
        self.embed, self._rotary = module.model.embed_tokens, module.model.rotary_emb
        self.norm, self.head = module.model.norm.weight, module.lm_head.weight
        self.groups: int = self.config.num_key_value_heads
        self.width: int = module.model.layers[0].self_attn.head_dim
        self.layers = [
            {
                name.rpartition(".")[2]: _Weights(part.weight, getattr(part, "bias", None))
                for name, part in layer.named_modules()
                if hasattr(part, "weight")
            }
            for layer in module.model.layers
        ]

    def rotation(self, positions: Tensor, dtype: torch.dtype) -> Rotation:
        like = self.head.new_empty(0, dtype=dtype)
        cos, sin = (
            table[0, :, None] for table in self._rotary(like, positions[None].to(like.device))
        )
        first, second = sin.chunk(2, -1)
        return Rotation(cos, torch.cat((-first, second), -1))


class Continuation:
    """Goes on from `saved`, which it reads in place, and keeps up to `capacity` tokens of its own.

    Several sequences may go on side by side. They share the room, and each sees only its own.
    """

    def __init__(
        self, decoder: Decoder, saved: Saved, capacity: int, watch: Watcher | None = None
    ) -> None:
        self._decoder, self._saved, self._watch = decoder, saved, watch
        shape = 1, decoder.groups, saved.rest_length + capacity, decoder.width
        self._room = {
            f"{index}.{kind}": decoder.head.new_empty(shape)
            for index in range(len(decoder.layers))
            for kind in ("keys", "values")
        }
        self._owners = torch.full(shape[2:3], _EVERYONE)
        self._length = 0
        self._take(saved.rest, saved.rest_length, _EVERYONE)

    def restore(self, state: State, *, saved: int, wanted: int) -> int:
        """Take the first tokens of what another continuation of the same start exported."""
        return self._take(state, min(saved, wanted), 0)

    def export(self) -> State:
        """The state of the tokens since `saved`."""
        own = slice(self._saved.rest_length, self._length)
        return {name: room[:, :, own].clone() for name, room in self._room.items()}

    def forward(self, chunk: Sequence[int]) -> Tensor:
        """Add a few tokens to the only sequence, and give the next logits."""
        return self.forward_each({0: chunk})[0]

    @torch.inference_mode()
    def forward_each(self, chunks: dict[int, Sequence[int]]) -> Tensor:
        """Add a few tokens to each numbered sequence, and give a row of next logits for each."""
        decoder, device = self._decoder, self._decoder.head.device
        tokens = torch.tensor([token for chunk in chunks.values() for token in chunk])
        sizes = torch.tensor([len(chunk) for chunk in chunks.values()])
        sees = self._admit(torch.tensor(list(chunks)).repeat_interleave(sizes))
        hidden, mask = decoder.embed(tokens.to(device)), None
        positions = sees.sum(1) - 1 + self._saved.length - self._saved.rest_length
        turn = decoder.rotation(positions, hidden.dtype)
        if not sees.all():
            mask = hidden.new_zeros(sees.shape).masked_fill(~sees.to(device), -torch.inf)
            mask = mask.repeat(decoder.config.num_attention_heads // decoder.groups, 1)
        for index, layer in enumerate(decoder.layers):
            attended = self._attention(index, layer, hidden, turn, mask)
            hidden = hidden + _linear(attended, *layer["o_proj"])
            normed = self._norm(hidden, layer["post_attention_layernorm"].weight)
            gate, up = (_linear(normed, *layer[name]) for name in ("gate_proj", "up_proj"))
            hidden = hidden + _linear(functional.silu(gate) * up, *layer["down_proj"])
        return _linear(self._norm(hidden[sizes.cumsum(0) - 1], decoder.norm), decoder.head, None)

    def _take(self, state: State, count: int, owner: int) -> int:
        place = slice(self._length, self._length + count)
        for name, tensor in state.items():
            self._room[name][:, :, place] = tensor[:, :, :count]
        self._owners[place], self._length = owner, place.stop
        return count

    def _admit(self, owners: Tensor) -> Tensor:
        """Make room for new tokens, and say for each which places in the room it sees."""
        before, self._length = self._length, self._length + len(owners)
        self._owners[before : self._length] = owners
        present = self._owners[: self._length]
        return ((present == owners[:, None]) | (present == _EVERYONE)).tril(before)

    def _attention(
        self,
        index: int,
        layer: dict[str, _Weights],
        hidden: Tensor,
        turn: Rotation,
        mask: Tensor | None,
    ) -> Tensor:
        count, end = len(hidden), self._length
        groups, width = self._decoder.groups, self._decoder.width
        normed = self._norm(hidden, layer["input_layernorm"].weight)
        query, key, value = (
            _linear(normed, *layer[name]).view(count, -1, width)
            for name in ("q_proj", "k_proj", "v_proj")
        )
        if "q_norm" in layer:
            query = self._norm(query, layer["q_norm"].weight)
            key = self._norm(key, layer["k_norm"].weight)
        both = turn.apply(torch.cat((query, key), 1)).transpose(0, 1)
        keys, values = (self._room[f"{index}.{kind}"][:, :, :end] for kind in ("keys", "values"))
        keys[0, :, end - count :] = both[-groups:]
        values[0, :, end - count :] = value.transpose(0, 1)

        # The heads of a group become rows of one query, so each key is read once, not once a head.
        rows = both[:-groups].reshape(1, groups, -1, width)
        old, old_sums = self._saved.attend(index, rows)
        new, new_sums = attend(rows, keys, values, mask)
        # Each piece had a softmax of its own; their denominators weigh them as one would have.
        sums = torch.cat((old_sums, new_sums))
        output = (torch.cat((old, new)) * sums.softmax(0)[..., None]).sum(0).to(hidden.dtype)
        if self._watch:
            self._watch(index, hidden, rows[0], sums.logsumexp(0))
        return output.reshape(-1, count, width).transpose(0, 1).reshape(count, -1)

    def _norm(self, hidden: Tensor, weight: Tensor) -> Tensor:
        epsilon = self._decoder.config.rms_norm_eps
        return torch.rms_norm(hidden, weight.shape, None, epsilon) * weight


def _linear(inputs: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    if 1 < len(inputs) <= _FEW_TOKENS and inputs.dtype == torch.float32:
        output = (weight @ inputs.T).T.contiguous()  # the same product, in about half the time
        return output if bias is None else output + bias
    return functional.linear(inputs, weight, bias)
