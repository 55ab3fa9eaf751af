"""The one way from a question to its answer: find, lease, generate."""

from collections.abc import Generator, Iterator, Sequence
from contextlib import contextmanager
from typing import Self

from attrs import evolve

import inward
from inward.documents import Document
from inward.internalize import ContextLengthError, Message, Options, Runtime
from inward_ask._loaded.runtimes import Runtimes
from inward_ask._pipeline.briefing import briefed
from inward_ask._pipeline.checking import with_evidence
from inward_ask._pipeline.generate import Claim, generate, generate_batch, mounted
from inward_ask._pipeline.lease import Leased, find_and_lease
from inward_ask._pipeline.relay import Server, find_server, relay
from inward_ask._questions import check_length
from inward_ask._streams import UNANSWERED, Ending, Pieces, recording
from inward_ask._subjects import Subject, just_verified
from inward_ask.collections import Collection
from inward_ask.retrieval._quoting import Quote

_BRIEFING_BYTES = 1500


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
        check_length(messages)
        server, pieces = self._server(), list[str]()
        runtimes = None if server else self._runtimes
        with find_and_lease(self._kernel, subject, messages, session, runtimes, progress) as found:
            leased, evidence, ending = found.leased, found.evidence, UNANSWERED
            if leased:
                progress("Thinking")
                other = _other_model(subject, leased)
                claim = Claim(leased.lease.artifact_id, session, other, just_verified(subject))
                # Repeating helps a language model, and misleads a runtime that only matches words.
                is_model = bool(subject.recipe.profile.accepts or subject.recipe.profile.bind)
                is_plain = subject.plain_question and len(evidence.quotes) == 1
                told = briefed(
                    messages, () if is_plain else evidence.quotes, repeats_first=is_model
                )
                asked = subject.recipe.options(options)
                answer = self._briefed(server, claim, messages, told, evidence.quotes, asked)
                ending = _with_origin((yield from recording(answer, pieces)), leased)
        if own_words := evidence.reply or (evidence.remark and f"\n\n{evidence.remark}"):
            yield own_words
        # Last, so that the lease is given back before anyone takes the answer for finished.
        yield evolve(
            with_evidence(ending, evidence, messages, "".join(pieces)),
            collection=found.collection.name if found.collection else None,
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
        check_length(messages)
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
        if isinstance(what, Collection):  # no model is loaded for a question that is declined
            self._runtimes.part_bytes = what.part_bytes + _BRIEFING_BYTES
        else:
            text = what.text if isinstance(what, Document) else ""
            self._runtimes.expect(subject.recipe, len(text.encode(errors="replace")))

    def prepare(self, artifact_id: str, *, session: str) -> None:
        """Load and mount ahead of the first request."""
        with mounted(self._kernel, self._runtimes, Claim(artifact_id, session), Options()):
            pass

    def unload_idle(self) -> None:
        """Let go of each model that was not used lately, so that its drive can be ejected."""
        self._runtimes.unload_idle(self._idle_seconds)

    def _server(self) -> Server | None:
        return find_server(self._kernel) if self._use_server else None

    def _briefed(
        self,
        server: Server | None,
        claim: Claim,
        messages: Sequence[Message],
        told: Sequence[Message],
        quotes: Sequence[Quote],
        options: Options,
    ) -> Pieces:
        """`told` has the quotes in the messages. They are left out if the window has no room."""
        try:
            ending = yield from self._generate(server, claim, told, options)
        except ContextLengthError:
            if not quotes:
                raise
            quotes = quotes[:1]
            ending = yield from self._generate(server, claim, messages, options)
        return evolve(ending, sources=tuple(quote.source for quote in quotes))

    def _generate(
        self, server: Server | None, claim: Claim, messages: Sequence[Message], options: Options
    ) -> Pieces:
        if server and (ending := (yield from relay(server, claim, messages, options))):
            return ending
        return (yield from generate(self._kernel, self._runtimes, claim, messages, options))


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
        fetched=leased.fetched,
        warnings=rebuilt + leased.warnings + ending.warnings,
    )
