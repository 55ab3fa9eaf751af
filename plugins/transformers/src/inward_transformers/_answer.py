"""One answer while it is generated: its tokens, its text, and why it ended."""

from tokenizers.decoders import DecodeStream
from torch import Tensor

from inward.internalize import Completion, Options
from inward.prompting import answer_limit
from inward_transformers._engine import Engine, Network
from inward_transformers._sampling import Sampler


class Answer:
    """`tokens` start as the prompt. The first `done` of them have their state."""

    def __init__(
        self, engine: Engine, network: Network, prompt: list[int], options: Options
    ) -> None:
        self.tokens, self.text = prompt, ""
        self.reused = self.done = 0
        self.most_tokens = len(prompt) + answer_limit(
            len(prompt), options.max_tokens, engine.window
        )
        self._asked, self._should_stop, self._has_ended = len(prompt), options.should_stop, False
        self._ends = network.end_tokens | {engine.tokenizer.eos_token_id}
        self._warnings = engine.prompter.warnings
        self._tokenizer = engine.tokenizer.backend_tokenizer
        self._stream, self._sample = DecodeStream(skip_special_tokens=True), Sampler(options)

    def next_chunk(self, size: int) -> list[int]:
        """The tokens to compute now, or none if the answer is over."""
        if len(self.tokens) == self.most_tokens:
            return []
        self._has_ended = self._has_ended or self._should_stop()
        return [] if self._has_ended else self.tokens[self.done : self.done + size]

    def advance(self, count: int, logits: Tensor) -> str:
        """Take the logits after `count` more tokens, and give any new text."""
        self.done += count
        if self.done < len(self.tokens):
            return ""
        self.tokens.append(token := self._sample(logits))
        self._has_ended = token in self._ends
        piece = "" if self._has_ended else self._stream.step(self._tokenizer, token) or ""
        self.text += piece
        return piece

    def completion(self) -> Completion:
        return Completion(
            stop_reason="stop" if self._has_ended else "length",
            tokens_reused=self.reused,
            tokens_computed=min(self.done, self._asked) - self.reused,
            tokens_generated=len(self.tokens) - self._asked,
            warnings=self._warnings,
        )
