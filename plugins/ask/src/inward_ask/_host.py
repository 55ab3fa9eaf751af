"""Keeps models loaded and recent adapters mounted, and checks each again at every request."""

import gc
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from datetime import datetime
from typing import NamedTuple, Self, cast

from attrs import define, evolve

import inward
from inward import internalize
from inward.internalize import (
    Artifact,
    BatchMount,
    Document,
    EagerRuntime,
    Message,
    Mount,
    Options,
    Runtime,
)
from inward_ask._choosing import loader_of
from inward_ask._streams import UNANSWERED, Ending, follow, gather
from inward_ask._subjects import Subject, lease_subject, nothing_matches
from inward_ask._thoughts import without_thoughts


@define(eq=False)
class _Loaded:
    model: inward.Model
    runtime: Runtime
    resources: ExitStack
    last_used: datetime


class _Mounted(NamedTuple):
    mount: Mount
    resources: ExitStack
    owner: _Loaded
    window: int | None
    identity: tuple[object, ...]


class Host:
    """Answers for one caller at a time. The least recently used make room for what is needed."""

    def __init__(
        self,
        kernel: inward.Kernel,
        *,
        max_adapter_bytes: int = 2 << 30,
        max_models: int = 2,
        idle_seconds: float = 600,
    ) -> None:
        self._kernel = kernel
        self._max_bytes, self._max_models = max_adapter_bytes, max_models
        self._idle_seconds = idle_seconds
        self._models: dict[tuple[str, inward.Model], _Loaded] = {}
        self._mounts: dict[str, _Mounted] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_exception: object) -> None:
        self._unload(lambda _loaded: True)

    @property
    def usage(self) -> dict[str, int]:
        """What is in memory now. Any thread may ask."""
        mounts = list(self._mounts.values())
        size = sum(mounted.mount.size_bytes for mounted in mounts)
        return {"models": len(self._models), "adapters": len(mounts), "adapter_bytes": size}

    def load(self, profile: inward.Profile, model: inward.Model) -> Runtime:
        """The runtime. Loading it before a build lets the two share the weights."""
        return self._loaded(profile, model).runtime

    def load_for(self, subject: Subject) -> None:
        """Load the subject's runtime, and tell it what is coming if it wants to know."""
        what, recipe = subject.what, subject.recipe
        runtime = self.load(recipe.profile, recipe.model)
        if isinstance(runtime, EagerRuntime) and not isinstance(what, str):
            size = (
                len(what.text.encode(errors="replace"))
                if isinstance(what, Document)
                else what.part_bytes
            )
            with internalize.blaming(f"profile {recipe.profile.name}"):
                runtime.expect({**recipe.profile.params, **recipe.params}, size)

    def prepare(self, artifact_id: str, *, session: str) -> None:
        """Load and mount ahead of the first request."""
        with self._using(artifact_id, session):
            pass

    def generate(
        self,
        artifact_id: str,
        messages: Sequence[Message],
        options: Options,
        *,
        session: str,
        model: str | None = None,
    ) -> Generator[str | Ending, None, None]:
        """Yield the answer piece by piece, and then one `Ending`. Close it to cancel."""
        with (
            self._using(artifact_id, session, model) as mounted,
            closing(follow(mounted.mount, messages, options, mounted.window)) as stream,
        ):
            for item in stream:
                mounted.owner.model.check_unchanged()  # or the text may be of other weights
                mounted.owner.last_used = self._kernel.now()
                yield item

    def generate_batch(
        self,
        artifact_id: str,
        conversations: Sequence[Sequence[Message]],
        options: Options,
        *,
        session: str,
    ) -> list[str]:
        """The answer to each conversation, all at once if the mount can do that."""
        with self._using(artifact_id, session) as mounted:
            mount = mounted.mount
            if options.stop or not isinstance(mount, BatchMount):
                streams = (follow(mount, each, options, mounted.window) for each in conversations)
                return [gather(stream)[0] for stream in streams]
            answers = zip(conversations, mount.generate_batch(conversations, options), strict=True)
            return [without_thoughts(text) for _, (text, _) in answers]

    def generate_from(
        self,
        subject: Subject,
        messages: Sequence[Message],
        options: Options,
        *,
        session: str,
        progress: inward.Progress = inward.no_progress,
    ) -> Generator[str | Ending, None, None]:
        """As `generate`, after building what is needed and leasing it to `session` meanwhile."""
        self.load(subject.recipe.profile, subject.recipe.model)
        with lease_subject(self._kernel, subject, messages, session=session, progress=progress) as (
            leased,
            collection,
        ):
            if leased:
                text = self.generate(leased.lease.artifact_id, messages, options, session=session)
                with closing(text):
                    while isinstance(item := next(text), str):
                        yield item
        # Last, so that the lease is given back before anyone takes the answer for finished.
        if leased:
            yield evolve(cast("Ending", item), sources=leased.sources)
        elif collection:
            yield from (nothing_matches(collection), UNANSWERED)

    def unload_idle(self) -> None:
        """Let go of each model that was not used lately, so that its drive can be ejected."""
        now = self._kernel.now()
        if self._unload(lambda m: (now - m.last_used).total_seconds() >= self._idle_seconds):
            gc.collect()  # weights stay mapped for as long as a cycle holds them

    @contextmanager
    def _using(
        self, artifact_id: str, session: str, model: str | None = None
    ) -> Iterator[_Mounted]:
        artifact = internalize.use(self._kernel, artifact_id, session=session)
        profile, resolved = internalize.profile_and_model_of(self._kernel, artifact, model=model)
        loaded = self._loaded(profile, resolved)
        try:
            with resolved.unchanged(), internalize.blaming(f"profile {profile.name}"):
                yield self._mount(loaded, artifact)
        except inward.InwardError as error:
            # Whatever state the runtime is in now, the next request gets a fresh one.
            if isinstance(error, internalize.ProfileError) or error.code == "E_MODEL_CHANGED":
                self._unload(lambda other: other is loaded)
            raise

    def _loaded(self, profile: inward.Profile, model: inward.Model) -> _Loaded:
        if not (loaded := self._models.pop((profile.name, model), None)):
            surplus = list(self._models.values())[
                : max(0, len(self._models) + 1 - self._max_models)
            ]
            if self._unload(surplus.__contains__):
                gc.collect()
            load, resources = loader_of(self._kernel, profile), ExitStack()
            with internalize.blaming(f"profile {profile.name}"):
                runtime = resources.enter_context(load(model))
            loaded = _Loaded(model, runtime, resources, self._kernel.now())
        self._models[profile.name, model], loaded.last_used = loaded, self._kernel.now()
        return loaded

    def _mount(self, loaded: _Loaded, artifact: Artifact) -> _Mounted:
        # The very file counts: a rebuild may give the same hash, while the old file is damaged.
        file = artifact.adapter.stat()
        identity = loaded, artifact.manifest.adapter_hash, file.st_ino, file.st_ctime_ns
        mounted = self._mounts.pop(artifact.id, None)
        if mounted and mounted.identity != identity:
            mounted.resources.close()
            mounted = None
        needed = mounted.mount.size_bytes if mounted else file.st_size
        while self._mounts and self.usage["adapter_bytes"] + needed > self._max_bytes:
            self._mounts.pop(next(iter(self._mounts))).resources.close()
        if not mounted:
            resources = ExitStack()
            mount = resources.enter_context(loaded.runtime.mount(artifact))
            mounted = _Mounted(mount, resources, loaded, loaded.runtime.window, identity)
        self._mounts[artifact.id] = mounted
        return mounted

    def _unload(self, is_due: Callable[[_Loaded], bool]) -> bool:
        due = [key for key, loaded in self._models.items() if is_due(loaded)]
        with ExitStack() as closing_all:
            for loaded in map(self._models.pop, due):
                closing_all.push(loaded.resources)
                for name in [n for n, mounted in self._mounts.items() if mounted.owner is loaded]:
                    closing_all.push(self._mounts.pop(name).resources)
        return bool(due)
