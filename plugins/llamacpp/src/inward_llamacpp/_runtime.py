"""Answers from a `llamacpp` adapter."""

import threading
from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from functools import partial
from secrets import randbits
from typing import Any, NamedTuple

import inward
from inward.internalize import Artifact, Completion, Message, Options
from inward.prompting import answer_limit, continues, no_template
from inward_llamacpp._adapter import read_notes
from inward_llamacpp._binding import bind
from inward_llamacpp._calling import Calling
from inward_llamacpp._engine import ANSWER_ROOM, SHARED_SLOTS, Engine
from inward_llamacpp._prompt import Prompter, count
from inward_llamacpp._schemas import closed
from inward_llamacpp._slots import Slot
from inward_llamacpp._stepping import stepwise

_RANDOM_SEED = 0xFFFFFFFF  # to the server


def load(kernel: inward.Kernel, model: inward.Model) -> "closing[LlamaRuntime]":
    return closing(LlamaRuntime(kernel, model, is_shared=True))


class LlamaRuntime:
    """Its window is that of its latest mount, or before one, that of the default parameters."""

    concurrency = SHARED_SLOTS

    def __init__(self, kernel: inward.Kernel, model: inward.Model, *, is_shared: bool) -> None:
        self._kernel, self._model, self._is_shared = kernel, model, is_shared
        self._engines: list[Engine] = []
        self._latest: Engine | None = None
        self._lock = threading.Lock()

    @property
    def window(self) -> int:
        return self._usual_engine().window

    def expect(self, params: Mapping[str, Any], text_bytes: int) -> None:
        self._is_shared = False
        if text_bytes:
            self._latest = engine = self.engine(bind(self._kernel, self._model, params))
            engine.begin(engine.room_for(text_bytes))

    def count_tokens(self, text: str) -> int:
        return count(self._usual_engine().tokenizer, text)

    @contextmanager
    def mount(self, artifact: Artifact) -> Iterator["LlamaMount"]:
        self._latest = engine = self.engine(artifact.params)
        yield LlamaMount(engine, artifact)

    def engine(self, params: Mapping[str, Any]) -> Engine:
        """The engine for these bound parameters. A new one stops idle ones, for their memory."""
        with self._lock:
            if found := next((e for e in self._engines if e.params == params), None):
                return found
            for other in self._engines:
                other.stop(unless_in_use=True)
            engine = Engine(self._kernel, self._model, params, is_shared=self._is_shared)
            self._engines.append(engine)
            return engine

    def close(self) -> None:
        for engine in self._engines:
            engine.stop()

    def _usual_engine(self) -> Engine:
        return self._latest or self.engine(bind(self._kernel, self._model, {}))


class _Content(NamedTuple):
    """What a slot holds: a mount's state, and after it this conversation."""

    mount: "LlamaMount"
    messages: Sequence[Message]


class LlamaMount:
    """Each generation restores the state into one of the engine's slots, unless it is there."""

    def __init__(self, engine: Engine, artifact: Artifact) -> None:
        self._engine, self._adapter = engine, artifact.adapter
        self.size_bytes = artifact.adapter.stat().st_size  # what it takes in the slot
        notes = read_notes(artifact.adapter)
        engine.start(notes.tokens + ANSWER_ROOM)
        self._prompter = Prompter(engine, notes.document, notes.head)
        is_plain = engine.params.get("template") == "plain"
        advice = "If it knows ChatML, give --param template=chatml."
        self._warnings = (f"{no_template(engine.model.name)} {advice}",) if is_plain else ()

    @property
    def calls_tools(self) -> bool:
        return self._prompter.calls_tools

    def generate(
        self, messages: Sequence[Message], options: Options
    ) -> Generator[str | Completion, None, None]:
        prompt = self._prompter.prompt(messages, options.tools)
        limit = answer_limit(len(prompt), options.max_tokens, self._engine.window)
        is_useful = partial(self._continues, messages)
        with self._engine.slot(len(prompt) + limit, is_useful=is_useful) as slot:
            content, slot.content = slot.content, None
            if not is_useful(content):
                slot.server.restore(slot.number, self._adapter)
            sampling, form = _sampling(options), _form(options)
            calling = Calling(partial(self._go_on, slot, prompt, **sampling), options, limit)
            if options.tools:
                events = calling.events()
            # Step by step, a grammar would start anew at each token.
            elif (options.frequency_penalty or options.presence_penalty) and not form:
                events = stepwise(slot, self._engine.tokenizer, prompt, limit, sampling)
            else:
                events = slot.server.complete(
                    slot.number, prompt, n_predict=limit, **sampling, **form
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
            warnings=self._warnings + calling.warnings,
            tool_calls=tuple(calling.calls),
        )

    def _go_on(
        self, slot: Slot, prompt: list[int], *so_far: Any, **settings: Any
    ) -> Generator[dict[str, Any], None, None]:
        tokens = prompt + self._prompter.turn_so_far(*so_far)
        return slot.server.complete(slot.number, tokens, **settings)

    def _continues(self, messages: Sequence[Message], content: object) -> bool:
        if not isinstance(content, _Content):
            return False
        return content.mount is self and continues(content.messages, messages)


def _form(options: Options) -> dict[str, Any]:
    if options.schema is not None:
        return {"json_schema": closed(options.schema)}
    return {"grammar": options.grammar} if options.grammar else {}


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
        "seed": (randbits(31) if options.seed is None else options.seed) % _RANDOM_SEED,
    }
