"""Picks each next token."""

from collections import Counter

import torch
from transformers import TopKLogitsWarper, TopPLogitsWarper

from inward.internalize import Options


class Sampler:
    """It has a generator of its own, so that a seed holds under threads."""

    def __init__(self, options: Options) -> None:
        self._options = options
        self._filters = [TopKLogitsWarper(options.top_k)] if options.top_k else []
        self._nucleus = TopPLogitsWarper(options.top_p)
        self._counts = Counter[int]()
        self._random = torch.Generator()
        if options.seed is None:
            self._random.seed()
        else:
            self._random.manual_seed(options.seed % 2**64)

    def __call__(self, logits: torch.Tensor) -> int:
        token = self._pick(self._penalize(logits))
        self._counts[token] += 1
        return token

    def _penalize(self, logits: torch.Tensor) -> torch.Tensor:
        """As OpenAI defines it, over the tokens of this answer."""
        each, once = self._options.frequency_penalty, self._options.presence_penalty
        if not self._counts or not (each or once):
            return logits
        scores = logits.float().cpu().clone()
        scores[list(self._counts)] -= torch.tensor(list(self._counts.values())) * each + once
        return scores

    def _pick(self, logits: torch.Tensor) -> int:
        if not self._options.temperature:
            return int(logits.argmax())
        scores = (logits - logits.max()).cpu().double()[None] / self._options.temperature
        for keep in (*self._filters, self._nucleus):
            scores = keep(None, scores)
        return int(torch.multinomial(scores.softmax(-1), 1, generator=self._random))
