"""A model in llama.cpp: its verified weights, and a server that is as large as the work needs."""

import threading
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import cached_property, partial
from pathlib import Path
from typing import Any, cast

from attrs import define

import inward
from inward.internalize import Conversion
from inward_llamacpp._binding import own_window
from inward_llamacpp._programs import Launch, find_program, thread_count
from inward_llamacpp._server import Server
from inward_llamacpp._tokenizers import OwnTokenizer, ServerTokenizer, Tokenizer

ANSWER_ROOM = 320
"""The tokens that a question and its answer usually take together."""

_BYTES_PER_TOKEN = 3  # English has about four; a guess that is too low costs a second start
_CONVERTER = 1  # a new number converts every model again
_CONTEXT_STEP = 256  # llama.cpp rounds up to it anyway


@define
class Slot:
    """A server's room for one conversation. `content` is its user's note of what it holds."""

    server: Server
    number: int
    content: object = None


class Engine:
    """A server takes the memory for its whole context as it starts, which is most of the wait.

    So it starts small, and a larger one replaces it when a prompt needs that.
    """

    def __init__(self, kernel: inward.Kernel, model: inward.Model, params: Mapping[str, Any]):
        self.model, self.params = model, params
        self.window: int = min(params["window"], own_window(model) or params["window"])
        self._kernel = kernel
        self._program = find_program(kernel, model, build=params.get("build"))
        self._lock = threading.RLock()
        self._running = ExitStack()
        self._server: Server | None = None
        self._slot: Slot | None = None  # once the server is ready
        self._converted: Conversion | None = None
        self._weights = model

    @cached_property
    def tokenizer(self) -> Tokenizer:
        if self.model.format == "gguf":
            return ServerTokenizer(self.call)
        with self.model.unchanged():
            return OwnTokenizer(Path(str(self.model.path)))

    def room_for(self, text_bytes: int) -> int:
        """A guess of the tokens that a document needs. One that may be refused needs none yet."""
        tokens = text_bytes // _BYTES_PER_TOKEN
        return ANSWER_ROOM + (tokens if tokens < self.window else 0)

    def begin(self, tokens: int) -> None:
        """Let a server load while the caller goes on, unless the model must be converted first."""
        with self._lock:
            conversion = self._conversion(inward.no_progress)
            if not self._server and (not conversion or conversion.exists):
                self._spawn(tokens, conversion)

    def start(self, tokens: int, progress: inward.Progress = inward.no_progress) -> Slot:
        """Have a server ready, on verified weights and with room for that many tokens."""
        with self._lock:
            had = self._server.launch.slot_tokens if self._server else 0
            if had < min(tokens, self.window):
                # Doubling keeps a growing conversation from loading the model at every turn.
                wanted = max(tokens, 2 * had) if self._slot else tokens
                self._spawn(wanted, self._conversion(progress))
            if not self._slot:
                progress("Loading the model")
                self._slot = Slot(self._verified_server(), 0)
            return self._slot

    def stop(self) -> None:
        with self._lock:
            self._server = self._slot = None
            self._running.close()

    def call(self, route: str, body: Mapping[str, Any] | None = None) -> Any:
        """A request that needs no slot."""
        with self.slot(1) as slot:
            return slot.server.call(route, body)

    @contextmanager
    def slot(self, tokens: int) -> Iterator[Slot]:
        """A slot with room for that many tokens, for the caller alone."""
        with self._lock:
            slot = self.start(tokens)
            try:
                with self._weights.unchanged():
                    yield slot
            except inward.InwardError as error:
                if slot.server.has_died or error.code == "E_MODEL_CHANGED":
                    self.stop()
                raise

    def check_weights(self) -> None:
        """The server maps them, so a write to their file reaches it at once."""
        self._weights.check_unchanged()

    def _verified_server(self) -> Server:
        """The weights are hashed and the tokenizer is read while the server loads."""
        try:
            if self._converted and not self._converted.verify():
                self._spawn(self._current.launch.slot_tokens, self._conversion(inward.no_progress))
            _ = self.tokenizer
            with self._weights.unchanged():
                self._current.await_start(self.model)
        except BaseException:
            self.stop()
            raise
        return self._current

    @property
    def _current(self) -> Server:
        return cast("Server", self._server)

    def _spawn(self, tokens: int, conversion: Conversion | None) -> None:
        self.stop()
        self._converted = conversion
        if conversion:
            path = self._running.enter_context(conversion).path
            self._weights = inward.Model(self.model.name, path=path, files=(path,))
        tokens = min(tokens, self.window)
        launch = partial(
            Launch,
            weights=Path(str(self._weights.path)),
            slots=1,
            slot_tokens=tokens + -tokens % _CONTEXT_STEP,
            cache_type=self.params["cache_type"],
            flash_attention=self.params.get("flash_attention"),
            threads=thread_count(self._kernel),
        )
        self._server = Server(self._kernel.home, self._program, launch)
        self._running.callback(self._server.stop)

    def _conversion(self, progress: inward.Progress) -> Conversion | None:
        if self.model.format == "gguf":
            return None
        quantization = self.params["quantization"]
        write = inward.deferred("inward_llamacpp._conversion._writing:write_gguf")
        recipe = {"format": "gguf", "converter": _CONVERTER, "quantization": quantization}
        convert = partial(write, self.model, quantization, progress)
        return Conversion(self._kernel, self.model, recipe, convert)
