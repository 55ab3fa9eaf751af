"""Answers from a `llamacpp` adapter."""

from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, closing, contextmanager
from typing import Any, NamedTuple

import inward
from inward.internalize import Artifact, Completion, Message, Options, Runtime
from inward.internalize.prompting import answer_limit, continues, no_template
from inward_llamacpp._adapter import read_notes
from inward_llamacpp._binding import bind
from inward_llamacpp._engine import ANSWER_ROOM, Engine, Slot
from inward_llamacpp._pool import keeping, shared_engine
from inward_llamacpp._prompt import Prompter, count

_RANDOM_SEED = 0xFFFFFFFF


@contextmanager
def load(kernel: inward.Kernel, model: inward.Model) -> Iterator[Runtime]:
    with keeping(model):
        yield LlamaRuntime(kernel, model)


class LlamaRuntime:
    """Its window is that of its latest mount, or before one, that of the default parameters."""

    def __init__(self, kernel: inward.Kernel, model: inward.Model) -> None:
        self._kernel, self._model = kernel, model
        self._params: Mapping[str, Any] | None = None

    @property
    def window(self) -> int:
        with self._engine() as engine:
            return engine.window

    def expect(self, params: Mapping[str, Any], text_bytes: int) -> None:
        self._params = bind(self._kernel, self._model, params)
        with self._engine() as engine:
            engine.begin(engine.room_for(text_bytes))

    def count_tokens(self, text: str) -> int:
        with self._engine() as engine:
            return count(engine.tokenizer, text)

    @contextmanager
    def mount(self, artifact: Artifact) -> Iterator["LlamaMount"]:
        self._params = artifact.params
        with self._engine() as engine:
            yield LlamaMount(engine, artifact)

    def _engine(self) -> AbstractContextManager[Engine]:
        params = self._params or bind(self._kernel, self._model, {})
        return shared_engine(self._kernel, self._model, params)


class _Content(NamedTuple):
    """What a slot holds: a mount's state, and after it this conversation."""

    mount: "LlamaMount"
    messages: Sequence[Message]


class LlamaMount:
    """Mounts share the engine's slot, so each restores its own state when it needs it."""

    def __init__(self, engine: Engine, artifact: Artifact) -> None:
        self._engine, self._adapter = engine, artifact.adapter
        self.size_bytes = artifact.adapter.stat().st_size  # what it takes in the slot
        notes = read_notes(artifact.adapter)
        with engine.slot(notes.tokens + ANSWER_ROOM) as slot:
            self._restore(slot)
        self._prompter = Prompter(engine, notes.document, notes.head)
        is_plain = engine.params.get("template") == "plain"
        advice = "If it knows ChatML, give --param template=chatml."
        self._warnings = (f"{no_template(engine.model.name)} {advice}",) if is_plain else ()

    def generate(
        self, messages: Sequence[Message], options: Options
    ) -> Generator[str | Completion, None, None]:
        prompt = self._prompter.prompt(messages)
        limit = answer_limit(len(prompt), options.max_tokens, self._engine.window)
        with self._engine.slot(len(prompt) + limit) as slot:
            if not self._continues(slot.content, messages):
                self._restore(slot)
            slot.content = None
            events = slot.server.complete(
                slot.number, prompt, n_predict=limit, **_sampling(options)
            )
            with closing(events):
                for event in events:
                    self._engine.check_weights()
                    if event["content"]:
                        yield event["content"]
                    if "timings" in event and options.should_stop():
                        break
            slot.content = _Content(self, list(messages))
        # The server's own counters: a restore can succeed, and yet nothing be reused.
        yield Completion(
            stop_reason="length" if event.get("stop_type") == "limit" else "stop",
            tokens_reused=event["timings"]["cache_n"],
            tokens_computed=event["timings"]["prompt_n"],
            tokens_generated=event["timings"]["predicted_n"],
            warnings=self._warnings,
        )

    def _continues(self, content: object, messages: Sequence[Message]) -> bool:
        if not isinstance(content, _Content):
            return False
        return content.mount is self and continues(content.messages, messages)

    def _restore(self, slot: Slot) -> None:
        slot.content = None
        slot.server.restore(slot.number, self._adapter)
        slot.content = _Content(self, ())


def _sampling(options: Options) -> dict[str, Any]:
    """Every setting is given, since the server's defaults and the model's would apply otherwise."""
    return {
        "samplers": ["penalties", "temperature", "top_k", "top_p"],
        "temperature": round(options.temperature, 6),  # a tinier one overflows there
        "top_k": min(options.top_k, 1 << 30),
        "top_p": options.top_p,
        "repeat_penalty": 1,
        "frequency_penalty": options.frequency_penalty,
        "presence_penalty": options.presence_penalty,
        "seed": _RANDOM_SEED if options.seed is None else options.seed % _RANDOM_SEED,
    }
