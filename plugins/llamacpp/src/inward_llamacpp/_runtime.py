"""Answers from a `llamacpp` adapter."""

from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from typing import Any, NamedTuple

import inward
from inward.internalize import Artifact, Completion, Message, Options, Runtime
from inward.internalize.prompting import answer_limit, continues
from inward_llamacpp._adapter import read_notes
from inward_llamacpp._binding import bind
from inward_llamacpp._pool import keeping, shared_server
from inward_llamacpp._prompt import Prompter, count
from inward_llamacpp._server import Server

_RANDOM_SEED = 0xFFFFFFFF


@contextmanager
def load(model: inward.Model) -> Iterator[Runtime]:
    with keeping(model):
        yield LlamaRuntime(model)


class LlamaRuntime:
    """Its window is that of its latest mount, or before one, that of the default parameters."""

    def __init__(self, model: inward.Model) -> None:
        self._model = model
        self._params: Mapping[str, Any] = bind(model, {})

    @property
    def window(self) -> int:
        with shared_server(self._model, self._params) as server:
            return server.window

    def count_tokens(self, text: str) -> int:
        with shared_server(self._model, self._params) as server:
            return count(server, text)

    @contextmanager
    def mount(self, artifact: Artifact) -> Iterator["LlamaMount"]:
        self._params = artifact.params
        with shared_server(self._model, artifact.params) as server:
            yield LlamaMount(server, artifact)


class _Slot(NamedTuple):
    """What the server's slot holds: a mount's state, and after it this conversation."""

    mount: "LlamaMount"
    messages: Sequence[Message]


class LlamaMount:
    """All mounts share the one slot, so each restores its own state when it needs it."""

    def __init__(self, server: Server, artifact: Artifact) -> None:
        self._server, self._adapter = server, artifact.adapter
        self._prompter = Prompter(server, *read_notes(artifact.adapter))
        self.size_bytes = artifact.adapter.stat().st_size  # what it takes in the slot
        with server.lock:
            self._restore()

    def generate(
        self, messages: Sequence[Message], options: Options
    ) -> Generator[str | Completion, None, None]:
        server, prompt = self._server, self._prompter.prompt(messages)
        limit = answer_limit(len(prompt), options.max_tokens, server.window)
        with server.lock:
            slot = server.slot
            if not (
                isinstance(slot, _Slot)
                and slot.mount is self
                and continues(slot.messages, messages)
            ):
                self._restore()
            with closing(server.complete(prompt, n_predict=limit, **_sampling(options))) as events:
                for event in events:
                    if event["content"]:
                        yield event["content"]
                    if "timings" in event and options.should_stop():
                        break
            server.slot = _Slot(self, list(messages))
        # The server's own counters: a restore can succeed, and yet nothing be reused.
        yield Completion(
            stop_reason="length" if event.get("stop_type") == "limit" else "stop",
            tokens_reused=event["timings"]["cache_n"],
            tokens_computed=event["timings"]["prompt_n"],
            tokens_generated=event["timings"]["predicted_n"],
        )

    def _restore(self) -> None:
        self._server.transfer("restore", self._adapter)
        self._server.slot = _Slot(self, ())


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
