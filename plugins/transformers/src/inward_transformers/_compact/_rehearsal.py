"""Learns what a state's entries are worth, with no question: the model repeats the document.

The idea is KVzip's (arXiv 2505.23416). Here an entry's worth is the whole of what it adds to the
residual stream, in the root mean square, and not its highest attention.
"""

from collections.abc import Callable, Iterator

import torch
from torch import Tensor

from inward.internalize import Message
from inward_transformers._cache import State
from inward_transformers._decoder import Continuation, Decoder
from inward_transformers._saved import Exact, logits

# Each passage is repeated alone, right after the document. That bounds the memory, and puts the
# queries where a question's will be.
PASSAGE_TOKENS = 224
_CUE_TOKENS = 8
_SAMPLED_TOKENS = 200  # whose queries are kept, about

Prompt = Callable[[list[Message]], list[int]]


class Rehearsal:
    """What the queries did. A group is a key-value head with its query heads."""

    def __init__(self, decoder: Decoder, state: State, length: int) -> None:
        self._decoder, self._state, self._length = decoder, state, length
        self._heads = decoder.config.num_attention_heads // decoder.groups
        self._stride = max(1, length // _SAMPLED_TOKENS)
        layers, device = len(decoder.layers), decoder.head.device
        self._squares = torch.zeros(layers, decoder.groups, self._heads, length, device=device)
        self._sample: list[list[tuple[Tensor, Tensor]]] = [[] for _ in range(layers)]

    def repeat(self, tokens: list[int]) -> None:
        """Feed one request with its answer, and note where the attention goes."""
        saved = Exact(self._state, self._length)
        Continuation(self._decoder, saved, len(tokens), self._watch).forward(tokens)

    def queries(self, layer: int) -> tuple[Tensor, Tensor]:
        """A sample of the queries as `[group, row, channel]`, and their softmax sums."""
        rows, sums = zip(*self._sample[layer], strict=True)
        return torch.cat(rows, 1).float(), torch.cat(sums, 1)

    def effects(self, layer: int) -> tuple[Tensor, Tensor]:
        """For each entry: what its value adds, and what an error of unit size in it would add."""
        output = self._decoder.layers[layer]["o_proj"].weight.float()
        by_head = output.unflatten(1, (self._decoder.groups, self._heads, -1)).permute(1, 2, 0, 3)
        gram, squares = by_head.mT @ by_head, self._squares[layer]
        values = self._state[f"{layer}.values"][0, :, None].float()
        added = ((values @ gram) * values).sum(-1).clamp(min=0)
        gain = gram.diagonal(dim1=-2, dim2=-1).mean(-1, keepdim=True)
        return (squares * added).sum(1).sqrt(), (squares * gain).sum(1).sqrt()

    def _watch(self, layer: int, hidden: Tensor, rows: Tensor, sums: Tensor) -> None:
        # What is added counts in proportion to the stream that it is added to.
        stream = hidden.float().norm(dim=-1)
        stream = stream.clamp(min=stream.median() / 4)  # a padding token's may be 0
        offsets = sums + stream.log().repeat(self._heads)
        for group, keys in enumerate(self._state[f"{layer}.keys"][0]):
            exponents = logits(rows[group], keys).sub_(offsets[group, :, None]).mul_(2)
            squares = exponents.clamp_(min=-80).exp_()  # denormal numbers would be slow
            self._squares[layer, group] += squares.unflatten(0, (self._heads, -1)).sum(1)
        every = slice(None, None, self._stride)
        self._sample[layer].append((rows[:, every].clone(), sums[:, every].clone()))


def recitals(
    body: list[int], decode: Callable[[list[int]], str], prompt: Prompt, *, saved: int, room: int
) -> Iterator[tuple[int, list[int]]]:
    """For each passage: how much of the body is done by its end, and the tokens that repeat it."""
    done = 0
    while done < len(body):
        cue = body[max(0, done - _CUE_TOKENS) : done]
        ending = f', starting with "{decode(cue)}"' if cue else "."
        opening = prompt([Message("user", f"Repeat the document exactly{ending}")])[saved:] + cue
        size = max(_CUE_TOKENS, min(PASSAGE_TOKENS, room - len(opening)))
        passage = body[done : done + size]
        done += len(passage)
        yield done, opening + passage
