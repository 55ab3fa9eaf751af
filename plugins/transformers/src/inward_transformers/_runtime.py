"""Answers from a `kv` adapter."""

from collections.abc import Generator, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import NamedTuple

from tokenizers.decoders import DecodeStream

import inward
from inward.internalize import Artifact, Completion, Message, Options, Runtime
from inward.internalize.prompting import answer_limit, continues, shared_length
from inward_transformers import _adapter, _cache
from inward_transformers._decoder import Continuation
from inward_transformers._engine import CHUNK_TOKENS, Engine, Network
from inward_transformers._sampling import Sampler

MAX_CONVERSATIONS = 8  # whose state is kept for one adapter
_ROOM = 4  # adapters; a conversation that began as a copy takes more than one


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


class _Turn(NamedTuple):
    """Where a conversation stood: the tokens that its cache held, and that cache's state."""

    messages: Sequence[Message]
    start: int
    tokens: list[int]
    state: _cache.State


class _Stock:
    """One generation by the model's own code, in a transformers cache."""

    def __init__(self, network: Network, capacity: int) -> None:
        cache = _cache.new_cache(network.config, capacity)
        self.forward = partial(network.forward, cache=cache)
        self.restore, self.export = partial(_cache.restore, cache), partial(_cache.export, cache)


class KvMount:
    """Each generation has a state of its own, so that none affects another.

    On the tuned path that state starts after the saved one. Elsewhere it starts as a copy.
    """

    def __init__(self, engine: Engine, network: Network, snapshot: _adapter.Snapshot) -> None:
        self._engine, self._network, self._snapshot = engine, network, snapshot
        self._turns: list[_Turn] = []
        self.size_bytes = self._saved_bytes = _size(snapshot.state)

    def generate(
        self, messages: Sequence[Message], options: Options
    ) -> Generator[str | Completion, None, None]:
        document, today, saved, state = self._snapshot
        tokens = self._engine.prompter.prompt(document, messages, today)
        asked = len(tokens)
        limit = answer_limit(asked, options.max_tokens, self._engine.window)
        # The last token is always computed, for its logits.
        start = shared_length(saved, tokens[:-1]) if (tuned := self._network.tuned) else 0
        work = (
            Continuation(tuned, state, start, asked + limit)
            if tuned and start
            else _Stock(self._network, asked + limit)
        )
        reused = done = start + self._restore(work, messages, start, tokens[start:-1])

        tokenizer = self._engine.tokenizer
        ends = self._network.end_tokens | {tokenizer.eos_token_id}
        decoder, sample, has_ended = DecodeStream(skip_special_tokens=True), Sampler(options), False
        while len(tokens) < asked + limit and not (has_ended := has_ended or options.should_stop()):
            logits = work.forward(chunk := tokens[done : done + CHUNK_TOKENS])
            if (done := done + len(chunk)) == len(tokens):
                tokens.append(token := sample(logits))
                has_ended = token in ends
                if not has_ended and (piece := decoder.step(tokenizer.backend_tokenizer, token)):
                    yield piece
        if done > reused:
            self._remember(_Turn(list(messages), start, tokens[start:done], work.export()))
        yield Completion(
            stop_reason="stop" if has_ended else "length",
            tokens_reused=reused,
            tokens_computed=min(done, asked) - reused,
            tokens_generated=len(tokens) - asked,
        )

    def _restore(
        self,
        work: Continuation | _Stock,
        messages: Sequence[Message],
        start: int,
        wanted: list[int],
    ) -> int:
        """Go on from this conversation's last turn, or else from the document."""
        sources = [t for t in self._turns if t.start == start and continues(t.messages, messages)]
        if not start:
            sources.append(_Turn((), 0, self._snapshot.tokens, self._snapshot.state))
        for turn in sorted(sources, key=lambda t: shared_length(t.tokens, wanted), reverse=True):
            shared = shared_length(turn.tokens, wanted)
            if count := work.restore(turn.state, saved=len(turn.tokens), wanted=shared):
                return count
        return 0

    def _remember(self, turn: _Turn) -> None:
        """The latest is always kept, and others while all together take a few adapters' room."""
        others = [t for t in self._turns if t.messages != turn.messages[: len(t.messages)]]
        turns = [turn, *others][:MAX_CONVERSATIONS]
        while turns[1:] and sum(_size(kept.state) for kept in turns) > _ROOM * self._saved_bytes:
            turns.pop()
        self._turns = turns
        self.size_bytes = self._saved_bytes + sum(_size(kept.state) for kept in turns)


def _size(state: _cache.State) -> int:
    return sum(tensor.nbytes for tensor in state.values())
