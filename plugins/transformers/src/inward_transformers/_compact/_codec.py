"""Rounds entries to even steps, and entropy-codes the result.

Keys have steps by channel and values by token, as in KIVI (arXiv 2402.02750). A key's step is the
inverse of the queries' size in that channel, so that each channel disturbs the scores alike. Keys
are stored without their rotation, which leaves each channel close to a mean.
"""

import zlib
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from inward_transformers._cache import State
from inward_transformers._compact._selection import Entries
from inward_transformers._decoder import Decoder, Rotation

_LEVELS_PER_HALVING = 2  # of the step
_USUAL_LEVEL, _TOP_LEVEL, _SINK_LEVEL = 5, 11, 15  # 0 marks a dropped entry
_SCORE_ERROR = 0.7  # worth as much as a step of one deviation in a value; found by trial
_ATTEMPTS = 8
_LARGEST_SMALL, _ESCAPE = 127, -128
_SHORT_BLOCKS = 6  # as zlib's memLevel, 4,096 codes
_TINY = 1e-12


class Scaled(NamedTuple):
    """A layer's entries as `(key and value - mean) / step`, ready to be rounded."""

    levels: Tensor
    means: Tensor
    steps: Tensor
    bias: Tensor
    numbers: Tensor


def scale(
    decoder: Decoder, entries: Entries, queries: Tensor, sensitivity: Tensor, usual_worth: Tensor
) -> Scaled:
    """An entry in which an error would count for more gets a finer step."""
    groups, positions = entries.kept.nonzero().T
    keys = decoder.rotation(positions, torch.float32).inverse().apply(entries.keys[:, None])[:, 0]
    both, is_sink = torch.cat((keys, entries.values), 1), positions == 0
    heads = [both[(groups == group) & ~is_sink] for group in range(decoder.groups)]
    means = torch.stack([head.mean(0) for head in heads]).bfloat16()
    spread = torch.stack([h[:, decoder.width :].var(0, correction=0).mean().sqrt() for h in heads])
    pairs = (
        queries.square().mean(1).unflatten(1, (2, -1)).mean(1).repeat(1, 2)
    )  # they rotate as one
    key_steps = _SCORE_ERROR * pairs.clamp(min=_TINY).rsqrt()
    steps = torch.cat((key_steps, spread[:, None].expand_as(pairs).clamp(min=_TINY)), 1).bfloat16()

    worth = sensitivity[entries.kept] * spread[groups] * decoder.width**0.5 / usual_worth
    level = (_USUAL_LEVEL + worth.clamp(min=_TINY).log2().round()).clamp(1, _TOP_LEVEL)
    level[entries.bias != 0], level[is_sink] = _TOP_LEVEL, _SINK_LEVEL
    levels = torch.zeros_like(entries.kept, dtype=torch.uint8)
    levels[entries.kept] = level.byte()
    numbers = (both - means[groups]) / _steps_of(levels, steps)
    return Scaled(levels, means, steps, entries.bias.half(), numbers)


def encode(layers: Sequence[Scaled], bits: float) -> State:
    """The tensors to store, with the step at which a number takes about `bits` on average."""
    count, factor = sum(layer.numbers.numel() for layer in layers), 2.0 ** (2.5 - bits)
    for _ in range(_ATTEMPTS):
        state = {"factor": torch.tensor(factor, dtype=torch.float64)}
        for index, layer in enumerate(layers):
            codes = (layer.numbers[_coding_order(layer.levels)] / factor).round()
            state[f"{index}.codes"] = _pack(codes)
        excess = sum(8 * tensor.numel() for tensor in state.values()) / count - bits
        if -0.03 < excess <= 0:
            break
        factor *= 2 ** (excess + 0.015)  # a step twice as large saves a bit
    return state | {
        "levels": _deflate(torch.stack([layer.levels for layer in layers]), zlib.Z_HUFFMAN_ONLY),
        "bias": _deflate(torch.cat([layer.bias for layer in layers]).view(torch.uint8)),
        "means": torch.stack([layer.means for layer in layers]),
        "steps": torch.stack([layer.steps for layer in layers]),
    }


def decode(decoder: Decoder, state: State) -> Iterator[Entries]:
    """Each layer's entries, in the model's number format."""
    like, width = decoder.head, decoder.width
    levels = _inflate(state["levels"]).view(len(decoder.layers), decoder.groups, -1)
    biases = _inflate(state["bias"]).view(torch.half).split(levels.count_nonzero((1, 2)).tolist())
    turn = decoder.rotation(torch.arange(levels.shape[-1]), torch.float32)
    for index, (level, bias) in enumerate(zip(levels, biases, strict=True)):
        groups, positions = level.nonzero().T
        codes = _unpack(state[f"{index}.codes"], len(groups), 2 * width)
        steps = _steps_of(level, state["steps"][index].float() * state["factor"])
        both = codes[_coding_order(level).argsort()] * steps + state["means"][index, groups]
        keys, values = both.to(like.device).split(width, 1)
        keys = Rotation(*(table[positions] for table in turn)).apply(keys[:, None])[:, 0]
        yield Entries(level > 0, keys.to(like), values.to(like), bias.to(like))


def _steps_of(levels: Tensor, steps: Tensor) -> Tensor:
    halvings = (levels[levels > 0].float() - _USUAL_LEVEL) / _LEVELS_PER_HALVING
    return steps[levels.nonzero()[:, 0]] * (-halvings[:, None]).exp2()


def _coding_order(levels: Tensor) -> Tensor:
    """Entries with like steps go together, since each block of deflate has its own code table."""
    return levels[levels > 0].argsort(stable=True)


def _pack(codes: Tensor) -> Tensor:
    """One byte for each code, keys first. The few that need more stand before them, whole."""
    flat = torch.cat([half.flatten() for half in codes.chunk(2, 1)])
    is_large = flat.abs() > _LARGEST_SMALL
    small = flat.masked_fill(is_large, _ESCAPE).to(torch.int8)
    return _deflate(torch.cat((flat[is_large].view(torch.int8), small)), zlib.Z_HUFFMAN_ONLY)


def _unpack(packed: Tensor, rows: int, columns: int) -> Tensor:
    data = _inflate(packed).view(torch.int8)
    large, small = data[: -rows * columns], data[-rows * columns :]
    flat = small.float()
    if len(large):
        flat[small == _ESCAPE] = large.view(torch.float32)
    return torch.cat(flat.view(2, rows, -1).unbind(), 1)


def _deflate(data: Tensor, strategy: int = zlib.Z_DEFAULT_STRATEGY) -> Tensor:
    coder = zlib.compressobj(memLevel=_SHORT_BLOCKS, strategy=strategy)
    packed = coder.compress(data.cpu().numpy().tobytes()) + coder.flush()
    return torch.frombuffer(bytearray(packed), dtype=torch.uint8)


def _inflate(packed: Tensor) -> Tensor:
    return torch.frombuffer(bytearray(zlib.decompress(packed.numpy().data)), dtype=torch.uint8)
