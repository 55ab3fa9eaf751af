"""Heads of unequal lengths, cut into equal blocks so that one call attends to a whole layer."""

import copy
import math
from collections.abc import Iterable
from typing import NamedTuple, Self

import torch
from torch import Tensor

from inward_transformers._cache import State
from inward_transformers._compact._selection import LAST_TOKENS, Entries
from inward_transformers._saved import attend

_BLOCKS_PER_GROUP = 4  # on average; half a block of each group is padding
_HIDDEN = -1e4  # as a bias. It is finite, since a whole block may get it.


class _Layer(NamedTuple):
    keys: Tensor
    values: Tensor
    bias: Tensor
    groups: Tensor
    pieces: Tensor
    from_end: Tensor


class Blocks:
    """A compact state in memory, which stands for `length` tokens."""

    rest_length = 0

    def __init__(self, layers: Iterable[Entries], length: int) -> None:
        self.length = length
        self.rest: State = {}
        self._layers = list(map(_cut, layers))
        self._depths = [int(layer.pieces.max()) + 1 for layer in self._layers]
        self.size_bytes = sum(tensor.nbytes for layer in self._layers for tensor in layer)

    def first(self, length: int) -> Self | None:
        """The state of fewer tokens, as a system message needs. Only the last are never merged."""
        if (cut := self.length - length) > LAST_TOKENS or not length:
            return None
        shorter = copy.copy(self)
        shorter.length = length
        shorter._layers = [
            layer._replace(bias=layer.bias.masked_fill(layer.from_end < cut, _HIDDEN))
            for layer in self._layers
        ]
        return shorter

    def attend(self, layer: int, rows: Tensor) -> tuple[Tensor, Tensor]:
        keys, values, bias, groups, pieces, _ = self._layers[layer]
        output, sums = attend(rows.index_select(1, groups), keys, values, bias)
        # A group with fewer blocks than another has empty pieces, which weigh nothing.
        all_output = output.new_zeros(self._depths[layer], *rows.shape[1:])
        all_sums = sums.new_full(all_output.shape[:-1], -torch.inf)
        all_output[pieces, groups], all_sums[pieces, groups] = output[0], sums[0]
        return all_output, all_sums


def _cut(entries: Entries) -> _Layer:
    counts = entries.kept.sum(1).tolist()
    size = math.ceil(sum(counts) / (_BLOCKS_PER_GROUP * len(counts)))

    def blocks(rows: Tensor, padding: float) -> Tensor:
        parts = [block for group in rows.split(counts) for block in group.split(size)]
        return torch.nn.utils.rnn.pad_sequence(parts, True, padding)[None]

    places = [(g, piece) for g, n in enumerate(counts) for piece in range(math.ceil(n / size))]
    groups, pieces = torch.tensor(places, device=entries.keys.device).T.contiguous()
    bias = blocks(entries.bias, -torch.inf)[:, :, None]
    from_end = (entries.kept.shape[1] - 1 - entries.kept.nonzero()[:, 1]).clamp(max=LAST_TOKENS)
    from_end = blocks(from_end.to(bias.device, torch.uint8), LAST_TOKENS)[:, :, None]
    keys, values = blocks(entries.keys, 0), blocks(entries.values, 0)
    return _Layer(keys, values, bias, groups, pieces, from_end)
