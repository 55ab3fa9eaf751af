"""The one way from a question to its answer: find, lease, generate."""

from collections.abc import Generator, Iterator, Sequence
from contextlib import contextmanager
from typing import Self

from attrs import evolve

import inward
from inward.documents import Document
from inward.internalize import Message, Options, Runtime
from inward_ask._loaded.runtimes import Runtimes
from inward_ask._pipeline.find import nothing_matches
from inward_ask._pipeline.generate import Claim, generate, generate_batch, mounted
from inward_ask._pipeline.lease import Leased, find_and_lease
from inward_ask._pipeline.relay import Server, find_server, relay
from inward_ask._streams import UNANSWERED, Ending, Pieces
from inward_ask._subjects import Subject, just_verified
from inward_ask.collections import Collection

MAX_MESSAGE_CHARACTERS = 1_000_000


class Host:
    """Answers for any number of threads, and keeps their models loaded and adapters mounted.

    Each request checks its lease, adapter and model again. With `use_server`, a server that is
    running in the home does the generating.
    """

    def __init__(
        self,
        kernel: inward.Kernel,
        *,
        max_adapter_bytes: int = 2 << 30,
        max_models: int = 2,
        idle_seconds: float = 600,
        use_server: bool = False,
    ) -> None:
        self._kernel, self._idle_seconds, self._use_server = kernel, idle_seconds, use_server
        self._runtimes = Runtimes(
            kernel, max_models=max_models, max_adapter_bytes=max_adapter_bytes
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._runtimes.__exit__(*exception)

    @property
    def usage(self) -> dict[str, int]:
        """What is in memory now, and how many answers that can generate at once."""
        models, sizes = self._runtimes.concurrencies, self._runtimes.mounts.sizes
        return {
            "models": len(models),
            "adapters": len(sizes),
            "adapter_bytes": sum(sizes),
            "concurrency": sum(models),
        }

    def generate_from(
        self,
        subject: Subject,
        messages: Sequence[Message],
        options: Options,
        *,
        session: str,
        progress: inward.Progress = inward.no_progress,
    ) -> Generator[str | Ending, None, None]:
        """Yield the answer piece by piece, and then one `Ending`. Close it to cancel.

        What is missing is built first. Its artifact is leased to `session` until the text ends.
        """
        _check_length(messages)
        server = self._server()
        runtimes = None if server else self._runtimes
        with find_and_lease(self._kernel, subject, messages, session, runtimes, progress) as found:
            leased, collection = found.leased, found.collection
            if leased:
                progress("Thinking")
                other = _other_model(subject, leased)
                claim = Claim(leased.lease.artifact_id, session, other, just_verified(subject))
                ending = yield from self._generate(server, claim, messages, options)
                ending = _with_origin(ending, leased)
            elif collection:
                yield nothing_matches(collection)
                ending = UNANSWERED
        # Last, so that the lease is given back before anyone takes the answer for finished.
        yield evolve(
            ending,
            collection=collection.name if collection else None,
            warnings=found.evidence.warnings + ending.warnings,
        )

    def generate(
        self,
        artifact_id: str,
        messages: Sequence[Message],
        options: Options,
        *,
        session: str,
        model: str | None = None,
    ) -> Generator[str | Ending, None, None]:
        """As `generate_from`, for an artifact that `session` has leased already."""
        _check_length(messages)
        claim = Claim(artifact_id, session, model)
        ending = yield from self._generate(self._server(), claim, messages, options)
        yield evolve(ending, artifact_id=artifact_id, cache_hit=True)

    def generate_batch(
        self,
        artifact_id: str,
        conversations: Sequence[Sequence[Message]],
        options: Options,
        *,
        session: str,
    ) -> list[str]:
        """The answer to each conversation, all at once if the mount can do that."""
        claim = Claim(artifact_id, session)
        return generate_batch(self._kernel, self._runtimes, claim, conversations, options)

    @contextmanager
    def lease(
        self,
        subject: Subject,
        messages: Sequence[Message] = (),
        *,
        session: str,
        progress: inward.Progress = inward.no_progress,
    ) -> Iterator[tuple[Leased | None, Collection | None]]:
        """As `lease_subject`, and a build shares this host's weights."""
        runtimes = self._runtimes
        with find_and_lease(self._kernel, subject, messages, session, runtimes, progress) as found:
            yield found.leased, found.collection

    def load(self, profile: inward.Profile, model: inward.Model) -> Runtime:
        """Load a runtime ahead of its first request."""
        with self._runtimes.using(profile, model) as loaded:
            return loaded.runtime

    def load_for(self, subject: Subject) -> None:
        """Begin to load for one caller who asks about this subject alone, which takes less room."""
        what = subject.what
        if self._server():
            return
        if isinstance(what, Document):
            size = len(what.text.encode(errors="replace"))
        else:
            size = what.part_bytes if isinstance(what, Collection) else 0
        self._runtimes.expect(subject.recipe, size)

    def prepare(self, artifact_id: str, *, session: str) -> None:
        """Load and mount ahead of the first request."""
        with mounted(self._kernel, self._runtimes, Claim(artifact_id, session)):
            pass

    def unload_idle(self) -> None:
        """Let go of each model that was not used lately, so that its drive can be ejected."""
        self._runtimes.unload_idle(self._idle_seconds)

    def _server(self) -> Server | None:
        return find_server(self._kernel) if self._use_server else None

    def _generate(
        self, server: Server | None, claim: Claim, messages: Sequence[Message], options: Options
    ) -> Pieces:
        if server and (ending := (yield from relay(server, claim, messages, options))):
            return ending
        return (yield from generate(self._kernel, self._runtimes, claim, messages, options))


def _check_length(messages: Sequence[Message]) -> None:
    if (length := sum(len(message.content) for message in messages)) > MAX_MESSAGE_CHARACTERS:
        raise inward.UsageError(
            f"The question is too long: its messages have {length:,} characters.",
            recovery=f"Send up to {MAX_MESSAGE_CHARACTERS:,}. Give a long text as a source.",
        )


def _other_model(subject: Subject, leased: Leased) -> inward.Model | None:
    """An existing artifact may be asked with its model under another name."""
    model = subject.recipe.model
    if isinstance(subject.what, str) and leased.lease.use().manifest.base_model_id != model.name:
        return model
    return None


def _with_origin(ending: Ending, leased: Leased) -> Ending:
    rebuilt = (f"Rebuilt: {leased.rebuild_reason}",) if leased.rebuild_reason else ()
    return evolve(
        ending,
        artifact_id=leased.lease.artifact_id,
        cache_hit=leased.cache_hit,
        sources=leased.sources,
        warnings=rebuilt + ending.warnings,
    )
