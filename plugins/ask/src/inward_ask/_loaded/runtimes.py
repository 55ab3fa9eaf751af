"""The one cache of loaded models."""

import gc
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from datetime import datetime
from typing import Self

import inward
from inward.internalize import ConcurrentRuntime, EagerRuntime, Runtime, blaming, load_runtime
from inward_ask._choosing import Recipe, check_runtime
from inward_ask._loaded.kept import unload_kept
from inward_ask._loaded.mounts import Mounts
from inward_ask._loaded.turns import Turns, never, wait


class Loaded:
    """A model's runtime. Once it is retired it gets no new users, and the last one closes it."""

    runtime: Runtime

    def __init__(self, key: tuple[str, inward.Model], now: datetime) -> None:
        self.key, self.model, self.last_used = key, key[1], now
        self.users: list[int] = []  # their threads
        self.is_open = self.is_retired = False
        self.preparing = threading.Lock()
        self.answers, self.builds = Turns(1), Turns(1)
        self.resources = ExitStack()

    def open(self, kernel: inward.Kernel, profile: inward.Profile) -> None:
        with self.preparing, blaming(f"profile {profile.name}"):
            if self.is_open:
                return
            check_runtime(kernel, profile)
            self.runtime = self.resources.enter_context(load_runtime(kernel, profile, self.model))
            if isinstance(self.runtime, ConcurrentRuntime):
                self.answers = Turns(max(1, int(self.runtime.concurrency)))
                self.builds = Turns(max(1, self.answers.count // 2))
            self.is_open = True


class Runtimes:
    """For any number of threads. The least recently used model makes room, once it is idle."""

    def __init__(
        self,
        kernel: inward.Kernel,
        *,
        max_models: int = 1,
        max_adapter_bytes: int = 0,
        one_caller: bool = False,
    ) -> None:
        self.mounts = Mounts(max_adapter_bytes)
        self._kernel, self._max_models = kernel, max(1, max_models)
        self._changed = threading.Condition()
        self._loaded: list[Loaded] = []
        self.has_one_caller = one_caller

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_exception: object) -> None:
        self._retire(lambda _loaded: True)

    @property
    def concurrencies(self) -> list[int]:
        """How many answers each loaded model takes at once."""
        return [loaded.answers.count for loaded in list(self._loaded)]

    @contextmanager
    def using(
        self, profile: inward.Profile, model: inward.Model, should_stop: Callable[[], bool] = never
    ) -> Iterator[Loaded]:
        """The model, which stays loaded for the length of the block."""
        thread = threading.get_ident()
        loaded = self._admit((profile.name, model), thread, should_stop)
        try:
            if not loaded.is_open:
                loaded.open(self._kernel, profile)
            yield loaded
        finally:
            with self._changed:
                loaded.users.remove(thread)
                loaded.last_used = self._kernel.now()
                self._retire(lambda other: other is loaded and not loaded.is_open)

    @contextmanager
    def for_build(self, recipe: Recipe) -> Iterator[Runtime]:
        """Builds wait for each other, but neither for answers nor answers for them."""
        with self.using(recipe.profile, recipe.model) as loaded, loaded.builds.take():
            yield loaded.runtime

    def expect(self, recipe: Recipe, text_bytes: int) -> None:
        """If there is one caller, tell a runtime that wants to know what that one will bring."""
        if not self.has_one_caller:
            return
        profile = recipe.profile
        with self.using(profile, recipe.model) as loaded, blaming(f"profile {profile.name}"):
            if isinstance(loaded.runtime, EagerRuntime):
                loaded.runtime.expect({**profile.params, **recipe.params}, text_bytes)

    def unload_idle(self, seconds: float) -> None:
        now = self._kernel.now()
        is_closed = self._retire(
            lambda m: not m.users and (now - m.last_used).total_seconds() >= seconds
        )
        if unload_kept(self._kernel, seconds) or is_closed:
            gc.collect()  # weights stay in memory for as long as a cycle holds them

    def _admit(
        self, key: tuple[str, inward.Model], thread: int, should_stop: Callable[[], bool]
    ) -> Loaded:
        with self._changed:
            while not (found := [m for m in self._loaded if m.key == key and not m.is_retired]):
                would_wait_for_itself = any(thread in other.users for other in self._loaded)
                if len(self._loaded) < self._max_models or would_wait_for_itself:
                    self._loaded.append(Loaded(key, self._kernel.now()))
                elif any(other.is_retired for other in self._loaded):
                    wait(self._changed, should_stop)
                else:
                    self._make_room()
            [loaded] = found
            loaded.users.append(thread)
            self._loaded.remove(loaded)
            self._loaded.append(loaded)
            return loaded

    def _make_room(self) -> None:
        key = min(self._loaded, key=lambda loaded: bool(loaded.users)).key
        if self._retire(lambda loaded: loaded.key == key):
            gc.collect()

    def _retire(self, is_due: Callable[[Loaded], bool]) -> bool:
        """Says whether any model was closed now."""
        with self._changed, ExitStack() as closing:
            self._changed.notify_all()
            for loaded in filter(is_due, self._loaded):
                loaded.is_retired = True
            unused = [m for m in self._loaded if m.is_retired and not m.users]
            for loaded in unused:
                self._loaded.remove(loaded)
                closing.push(loaded.resources)
                closing.callback(self.mounts.close_all_of, loaded)
        return bool(unused)
