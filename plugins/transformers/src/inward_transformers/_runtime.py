"""Answers from a `kv` adapter."""

from collections import deque
from collections.abc import Generator, Iterator, Sequence
from contextlib import contextmanager

import torch
from tokenizers.decoders import DecodeStream
from transformers import TopPLogitsWarper

import inward
from inward.internalize import Artifact, Completion, ContextLengthError, Message, Options, Runtime
from inward_transformers import _adapter, _cache
from inward_transformers._engine import Engine, Network
from inward_transformers._prompt import shared_length


@contextmanager
def load(model: inward.Model) -> Iterator[Runtime]:
    yield KvRuntime(Engine.of(model))


class KvRuntime:
    """Loads the weights at the first mount, since the artifact says in which number format."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self.window = engine.window

    def count_tokens(self, text: str) -> int:
        return self._engine.prompter.count(text)

    @contextmanager
    def mount(self, artifact: Artifact) -> Iterator["KvMount"]:
        snapshot = _adapter.read(artifact.adapter, self._engine.device)
        yield KvMount(self._engine, self._engine.network(artifact.params["dtype"]), snapshot)


class KvMount:
    """Each generation works on a copy of the state, so that none affects another."""

    def __init__(self, engine: Engine, network: Network, snapshot: _adapter.Snapshot) -> None:
        self._engine, self._network, self._snapshot = engine, network, snapshot
        self.size_bytes = sum(tensor.nbytes for tensor in snapshot.state.values())

    def generate(
        self, messages: Sequence[Message], options: Options
    ) -> Generator[str | Completion, None, None]:
        document, today, saved, state = self._snapshot
        prompt = self._engine.prompter.prompt(document, messages, today)
        limit = self._answer_limit(len(prompt), options.max_tokens)
        cache = _cache.new_cache(self._network.config, len(prompt) + limit)
        # The last token is always computed, for its logits.
        wanted = shared_length(saved, prompt[:-1])
        reused = _cache.restore(cache, state, saved=len(saved), wanted=wanted)

        tokenizer = self._engine.tokenizer
        ends = self._network.end_tokens | {tokenizer.eos_token_id}
        decoder, choose = DecodeStream(skip_special_tokens=True), _Chooser(options)
        pending, generated, has_ended = prompt[reused:], 0, False
        while generated < limit and not has_ended:
            [(_, logits)] = deque(self._network.read(pending, cache), maxlen=1)
            token = choose(logits)
            pending, generated, has_ended = [token], generated + 1, token in ends
            if not has_ended and (piece := decoder.step(tokenizer.backend_tokenizer, token)):
                yield piece
        yield Completion(
            stop_reason="stop" if has_ended else "length",
            tokens_reused=reused,
            tokens_computed=len(prompt) - reused,
            tokens_generated=generated,
        )

    def _answer_limit(self, prompt_tokens: int, max_tokens: int) -> int:
        if (window := self._engine.window) is None:
            return max_tokens
        if prompt_tokens >= window:
            raise ContextLengthError(
                f"With the document, the prompt takes {prompt_tokens} tokens, but the window of "
                f"{self._engine.name} is {window} tokens.",
                recovery="Ask a shorter question, or use a model with a larger window.",
            )
        return min(max_tokens, window - prompt_tokens)


class _Chooser:
    """Picks the next token. It has a generator of its own, so that a seed holds under threads."""

    def __init__(self, options: Options) -> None:
        self._temperature = options.temperature
        self._nucleus = TopPLogitsWarper(options.top_p)
        self._random = torch.Generator()
        if options.seed is None:
            self._random.seed()
        else:
            self._random.manual_seed(options.seed % 2**64)

    def __call__(self, logits: torch.Tensor) -> int:
        if not self._temperature:
            return int(logits.argmax())
        scores = (logits - logits.max()).cpu().double()[None] / self._temperature
        kept = self._nucleus(None, scores)
        return int(torch.multinomial(kept.softmax(-1), 1, generator=self._random))
