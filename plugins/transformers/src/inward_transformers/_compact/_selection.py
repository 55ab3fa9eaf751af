"""Chooses the entries that stay, and merges the others into a few that take their attention."""

from collections.abc import Iterator
from typing import NamedTuple

import torch
from torch import Tensor

from inward_transformers._cache import State
from inward_transformers._compact._rehearsal import Rehearsal
from inward_transformers._saved import logits

LAST_TOKENS = 12  # lead into every question, so they always stay
_TOKENS_PER_SUMMARY = 512
_FEWEST_SUMMARIES = 2


class Entries(NamedTuple):
    """What is left of a layer. `kept` is `[group, position]`; the rest has a row for each."""

    kept: Tensor
    keys: Tensor
    values: Tensor
    bias: Tensor


def choose(worth: Tensor, keep: float) -> Tensor:
    """Which of `[layer, group, position]` stay. One threshold serves all heads and layers."""
    worth = worth.clone()
    worth[..., 0] = worth[..., -LAST_TOKENS:] = torch.inf  # the first is where idle heads look
    ranked = worth.flatten()
    return worth >= ranked.kthvalue(max(1, round(len(ranked) * (1 - keep)))).values


def gather(state: State, layer: int, chosen: Tensor, rehearsal: Rehearsal) -> Entries:
    """The chosen entries. Each summary takes the place of one of those that it stands for."""
    keys, values = (state[f"{layer}.{kind}"][0].float().clone() for kind in ("keys", "values"))
    kept, bias = chosen.clone(), keys.new_zeros(chosen.shape)
    for group, (rows, sums) in enumerate(zip(*rehearsal.queries(layer), strict=True)):
        for span in _spans(~chosen[group]):
            scores, place = logits(rows, keys[group, span]), (group, span[len(span) // 2])
            shares = (scores - sums[:, None]).logsumexp(0).softmax(0)
            keys[place], values[place] = shares @ keys[group, span], shares @ values[group, span]
            missing = scores.logsumexp(1) - logits(rows, keys[place][None])[:, 0]
            bias[place], kept[place] = _bias(missing, scores.logsumexp(1) - sums), True
    return Entries(kept, keys[kept], values[kept], bias[kept])


def _spans(dropped: Tensor) -> Iterator[Tensor]:
    count = _FEWEST_SUMMARIES + len(dropped) // _TOKENS_PER_SUMMARY
    return filter(len, dropped.nonzero()[:, 0].chunk(count))


def _bias(missing: Tensor, log_share: Tensor) -> Tensor:
    """What gives a summary the attention of its span, as in Attention Matching (2602.16284).

    The median caps it, or a few queries that wanted one entry would make it drown the others.
    """
    return torch.minimum(missing @ log_share.softmax(0), missing.median())
