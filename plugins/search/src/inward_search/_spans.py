"""A span model marks the words of a text that answer a question."""

from functools import lru_cache
from typing import NamedTuple, cast
from weakref import ReferenceType, ref

import numpy as np

from inward_search._encoder import Encoder

_LONGEST = 30  # tokens


class Span(NamedTuple):
    """`score` is how much likelier it is than no answer, as a logit."""

    start: int
    end: int
    score: float


def span_in(encoder: Encoder, question: str, text: str) -> Span:
    """It is remembered, since a check asks again for what it has read ahead."""
    return _span_in(ref(encoder), question, text)


@lru_cache(maxsize=64)
def _span_in(weak: ReferenceType[Encoder], question: str, text: str) -> Span:
    encoder = cast("Encoder", weak())
    tokens = encoder.tokens_of(question, text)
    starts, ends = encoder.run_on(tokens).T
    if not (own := [n for n, sequence in enumerate(tokens.sequence_ids) if sequence == 1]):
        return Span(0, 0, -np.inf)
    sums = starts[own, None] + ends[None, own]
    is_span = np.tri(len(own), k=_LONGEST, dtype=bool) & ~np.tri(len(own), k=-1, dtype=bool)
    first, last = divmod(int(np.where(is_span, sums, -np.inf).argmax()), len(own))
    score = float(sums[first, last] - starts[0] - ends[0])
    return Span(tokens.offsets[own[first]][0], tokens.offsets[own[last]][1], score)
