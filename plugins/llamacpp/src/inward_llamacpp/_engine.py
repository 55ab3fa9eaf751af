"""A model in llama.cpp: its verified weights, and a server that is as large as the work needs."""

import threading
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import cached_property, partial
from pathlib import Path
from typing import Any, cast

import inward
from inward.internalize import Conversion
from inward_llamacpp._binding import own_window
from inward_llamacpp._machine import has_metal
from inward_llamacpp._programs import Launch, find_program, thread_count
from inward_llamacpp._server import Server
from inward_llamacpp._slots import Slot, Slots
from inward_llamacpp._tokenizers import OwnTokenizer, ServerTokenizer, Tokenizer

ANSWER_ROOM = 320
"""The tokens that a question and its answer usually take together."""

SHARED_SLOTS = 4

_BYTES_PER_TOKEN = 3  # English has about four; a guess that is too low costs a second start
_CONVERTER = 1  # a new number converts every model again
_CONTEXT_STEP = 256  # llama.cpp rounds up to it anyway
_SHARED_TOKENS = 8192  # the longest prompt that a shared server is ready for from its start
_SPARE_TOKENS = 4096  # what a shared server has for others, beside its longest prompt
_GIVE_WAY_SECONDS = 4


class Engine:
    """A server takes the memory for its whole context as it starts, which is most of the wait.

    So one for a single caller starts small. A larger one replaces it when a prompt needs that,
    and nobody is using it.
    """

    def __init__(
        self,
        kernel: inward.Kernel,
        model: inward.Model,
        params: Mapping[str, Any],
        *,
        is_shared: bool,
    ) -> None:
        self.model, self.params, self.is_shared = model, params, is_shared
        self.window: int = min(params["window"], own_window(model) or params["window"])
        self._kernel = kernel
        self._program = partial(find_program, kernel, model, build=params.get("build"))
        self._changed = threading.Condition()
        self._queue = deque[object]()
        self._running = ExitStack()
        self._server: Server | None = None
        self._slots: Slots | None = None  # once the server is ready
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
        with self._changed:
            conversion = self._conversion(inward.no_progress)
            if not self._server and (not conversion or conversion.exists):
                self._spawn(self._context_for(tokens), conversion)

    def start(self, tokens: int, progress: inward.Progress = inward.no_progress) -> Slots:
        """Have a server ready on verified weights: if it is idle, one with room for the tokens."""
        with self._changed:
            if not self._taken and (not self._will_do(tokens) or self._is_superseded):
                context = self._context_for(tokens)
                if self._slots and (had := self._current.launch.context_tokens) < context:
                    # Doubling keeps a growing conversation from loading the model at every turn.
                    context = max(context, min(2 * had, self._context_for(self.window)))
                self._spawn(context, self._conversion(progress))
            if not self._slots:
                progress("Loading the model")
                self._slots = Slots(self._verified_server())
            return self._slots

    def stop(self, *, unless_in_use: bool = False) -> None:
        with self._changed:
            if not (unless_in_use and self._taken):
                self._server = self._slots = None
                self._running.close()

    def call(self, route: str, body: Mapping[str, Any] | None = None) -> Any:
        """A request that needs no slot."""
        with self._changed:
            return self.start(1).server.call(route, body)

    @contextmanager
    def slot(
        self,
        tokens: int,
        *,
        is_useful: Callable[[object], bool] = lambda _content: False,
        is_reading: bool = False,
    ) -> Iterator[Slot]:
        """A slot with room for that many tokens, for the caller alone."""
        with self._changed:
            slot = self._await_slot(min(tokens, self.window), is_useful)
            slot.is_reading, weights = is_reading, self._weights
        try:
            with weights.unchanged():
                yield slot
        finally:
            with self._changed:
                slot.reserved = 0
                self._changed.notify_all()

    def give_way(self) -> None:
        """Pause a build for the answers under way, but not for ever."""
        with self._changed:
            self._changed.wait_for(
                lambda: all(slot.is_reading for slot in self._taken), _GIVE_WAY_SECONDS
            )

    def check_weights(self) -> None:
        """The server maps them, so a write to their file reaches it at once."""
        self._weights.check_unchanged()

    @property
    def _taken(self) -> list[Slot]:
        return self._slots.taken if self._slots else []

    @property
    def _is_superseded(self) -> bool:
        """Whether an engine was built since the server started."""
        return self._current.library != self._program().library

    @property
    def _current(self) -> Server:
        return cast("Server", self._server)

    def _await_slot(self, tokens: int, is_useful: Callable[[object], bool]) -> Slot:
        self._queue.append(ticket := object())
        try:
            while True:
                # The first in the queue may be waiting for a long build. Others then go ahead.
                if self._queue[0] is ticket or any(slot.is_reading for slot in self._taken):
                    slots = self.start(tokens)
                    if self._will_do(tokens) and (slot := slots.take(tokens, is_useful)):
                        return slot
                self._changed.wait(1)
        finally:
            self._queue.remove(ticket)
            self._changed.notify_all()

    def _will_do(self, tokens: int) -> bool:
        if not self._server or self._server.launch.context_tokens < self._context_for(tokens):
            return False
        try:
            self.check_weights()
        except inward.InwardError:
            return False
        return not (self._slots and self._server.has_died)  # why it never got ready is told later

    def _context_for(self, tokens: int) -> int:
        if self.is_shared:
            longest = min(max(tokens, _SHARED_TOKENS), self.window)
            tokens = longest + min(_SPARE_TOKENS, (SHARED_SLOTS - 1) * self.window)
        else:
            tokens = min(tokens, self.window)
        return tokens + -tokens % _CONTEXT_STEP

    def _verified_server(self) -> Server:
        """The weights are hashed and the tokenizer is read while the server loads."""
        try:
            if self._converted and not self._converted.verify():
                context = self._current.launch.context_tokens
                self._spawn(context, self._conversion(inward.no_progress))
            _ = self.tokenizer
            with self._weights.unchanged():
                self._current.await_start(self.model)
        except BaseException:
            self.stop()
            raise
        return self._current

    def _spawn(self, context_tokens: int, conversion: Conversion | None) -> None:
        self.stop()
        self._converted = conversion
        if conversion:
            path = self._running.enter_context(conversion).path
            self._weights = inward.Model(self.model.name, path=path, files=(path,))
        launch = partial(
            Launch,
            weights=Path(str(self._weights.path)),
            slots=SHARED_SLOTS if self.is_shared else 1,
            context_tokens=context_tokens,
            cache_type=self.params["cache_type"],
            flash_attention=self.params.get("flash_attention"),
            threads=thread_count(self._kernel),
            # A processor gets these weights in another order, beside which the file would stay.
            is_mapped=self.params.get("quantization") != "Q4_0" or has_metal(),
        )
        self._server = Server(self._kernel.home, self._program(), launch)
        self._running.callback(self._server.stop)

    def _conversion(self, progress: inward.Progress) -> Conversion | None:
        if self.model.format == "gguf":
            return None
        quantization = self.params["quantization"]
        write = inward.deferred("inward_llamacpp._conversion._writing:write_gguf")
        recipe = {"format": "gguf", "converter": _CONVERTER, "quantization": quantization}
        convert = partial(write, self.model, quantization, progress)
        return Conversion(self._kernel, self.model, recipe, convert)
