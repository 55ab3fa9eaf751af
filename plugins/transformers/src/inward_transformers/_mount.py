"""Answers from one adapter."""

from collections.abc import Generator, Sequence
from functools import partial
from typing import NamedTuple, cast

from inward.internalize import Completion, Message, Options
from inward.prompting import continues, shared_length
from inward_transformers import _adapter, _cache
from inward_transformers._answer import Answer
from inward_transformers._compact._blocks import Blocks
from inward_transformers._decoder import Continuation
from inward_transformers._engine import CHUNK_TOKENS, Engine, Network
from inward_transformers._saved import Exact, Saved

MAX_CONVERSATIONS = 8  # whose state is kept for one adapter
_ROOM = 4  # adapters; a conversation that began as a copy takes more than one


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

    def __init__(
        self,
        engine: Engine,
        network: Network,
        snapshot: _adapter.Snapshot,
        *,
        compact: Blocks | None = None,
    ) -> None:
        self._engine, self._network = engine, network
        self._snapshot, self._compact = snapshot, compact
        self._turns: list[_Turn] = []
        self._saved_bytes = compact.size_bytes if compact else _size(snapshot.state)
        self.size_bytes = self._saved_bytes

    def generate(
        self, messages: Sequence[Message], options: Options
    ) -> Generator[str | Completion, None, None]:
        answer = self._begin(messages, options)
        saved = self._saved_for([answer])
        start = saved.length if saved else 0
        work = (
            Continuation(self._network.decoder, saved, answer.most_tokens - start)
            if saved
            else _Stock(self._network, answer.most_tokens)
        )
        restored = self._restore(work, messages, start, answer.tokens[start:-1])
        answer.reused = answer.done = start + restored
        while chunk := answer.next_chunk(CHUNK_TOKENS):
            if piece := answer.advance(len(chunk), work.forward(chunk)):
                yield piece
        if answer.done > answer.reused:
            own = answer.tokens[start : answer.done]
            self._remember(_Turn(list(messages), start, own, work.export()))
        yield answer.completion()

    def generate_batch(
        self, conversations: Sequence[Sequence[Message]], options: Options
    ) -> list[tuple[str, Completion]]:
        answers = [self._begin(messages, options) for messages in conversations]
        if not answers or not (saved := self._saved_for(answers)):
            return [self._alone(messages, options) for messages in conversations]
        capacity = sum(answer.most_tokens - saved.length for answer in answers)
        work = Continuation(self._network.decoder, saved, capacity)
        for answer in answers:
            answer.reused = answer.done = saved.length
        while chunks := _next_chunks(answers):
            for (number, chunk), logits in zip(
                chunks.items(), work.forward_each(chunks), strict=True
            ):
                answers[number].advance(len(chunk), logits)
        return [(answer.text, answer.completion()) for answer in answers]

    def _alone(self, messages: Sequence[Message], options: Options) -> tuple[str, Completion]:
        *pieces, completion = self.generate(messages, options)
        return "".join(map(str, pieces)), cast("Completion", completion)

    def _begin(self, messages: Sequence[Message], options: Options) -> Answer:
        prompt = self._engine.prompter.prompt(
            self._snapshot.document, messages, self._snapshot.today
        )
        return Answer(self._engine, self._network, prompt, options)

    def _saved_for(self, answers: Sequence[Answer]) -> Saved | None:
        """What the tuned path can go on from. The last token is always computed, for its logits."""
        shared = min(shared_length(self._snapshot.tokens, a.tokens[:-1]) for a in answers)
        if self._compact:
            return self._compact.first(shared)
        return Exact(self._snapshot.state, shared) if shared and self._network.is_tuned else None

    def _restore(
        self,
        work: Continuation | _Stock,
        messages: Sequence[Message],
        start: int,
        wanted: list[int],
    ) -> int:
        """Go on from this conversation's last turn, or else from the document."""
        sources = [t for t in self._turns if t.start == start and continues(t.messages, messages)]
        if not start and not self._compact:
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


def _next_chunks(answers: Sequence[Answer]) -> dict[int, Sequence[int]]:
    """A token of each answer that is under way, and some of the prompts that still wait."""
    chunks: dict[int, Sequence[int]] = {}
    spare = CHUNK_TOKENS
    for number, answer in enumerate(answers):
        if chunk := answer.next_chunk(max(1, spare)):
            chunks[number], spare = chunk, spare - len(chunk)
    return chunks


def _size(state: _cache.State) -> int:
    return sum(tensor.nbytes for tensor in state.values())
