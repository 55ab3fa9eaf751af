"""Where a request enters the answering path, and where its models stay loaded."""

from collections.abc import Generator, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from typing import Self, cast

from attrs import evolve

import inward
from inward import internalize
from inward.documents import Document
from inward.internalize import Artifact, Message, Options, Runtime
from inward.runs import new_run_id
from inward_ask._events import Ending, Events, Text, as_strings, with_warnings
from inward_ask._handover import Handover, stand_in
from inward_ask._leasing import lease_best
from inward_ask._loaded.runtimes import Runtimes
from inward_ask._pipeline.check import check
from inward_ask._pipeline.generate import Claim, generate_batch, mounted
from inward_ask._pipeline.lease import DocumentTooLongError, Leased
from inward_ask._pipeline.model import ModelResponder, relayed
from inward_ask._pipeline.path import answer
from inward_ask._recording import recorded
from inward_ask._request import Request, check_length
from inward_ask._subjects import Subject, as_collection, request_about, subject_of
from inward_ask._tools import CannotCallToolsError
from inward_ask.collections import Collection


class Host:
    """Answers for any number of threads, and keeps their models loaded and adapters mounted.

    Each request checks its lease, adapter and model again. With `use_server`, a server that is
    running in the home gets the request. For `one_caller` at a time, a model takes less memory.
    """

    def __init__(
        self,
        kernel: inward.Kernel,
        *,
        max_adapter_bytes: int = 2 << 30,
        max_models: int = 2,
        idle_seconds: float = 600,
        use_server: bool = False,
        one_caller: bool = False,
    ) -> None:
        self._kernel, self._idle_seconds, self._use_server = kernel, idle_seconds, use_server
        self._runtimes = Runtimes(
            kernel,
            max_models=max_models,
            max_adapter_bytes=max_adapter_bytes,
            one_caller=one_caller,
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

    def answer(
        self, request: Request, *, progress: inward.Progress = inward.no_progress
    ) -> Generator[Text | Ending, None, None]:
        """Yield the answer piece by piece, and then one `Ending`. Close it to cancel.

        What is missing is built first. Raises as `ask` does.
        """
        return self._anywhere(request, None, progress)

    def generate_from(
        self,
        subject: Subject,
        messages: Sequence[Message],
        options: Options,
        *,
        session: str,
        progress: inward.Progress = inward.no_progress,
    ) -> Generator[str | Ending, None, None]:
        """As `answer`, for a subject that is settled already, and with strings for the text."""
        request = evolve(request_about(subject, messages, session), options=options)
        return as_strings(self._anywhere(request, subject, progress))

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
        request = _leased(artifact_id, session)
        return as_strings(
            self.answer(evolve(request, messages=messages, options=options, model=model))
        )

    def generate_batch(
        self,
        artifact_id: str,
        conversations: Sequence[Sequence[Message]],
        options: Options,
        *,
        session: str,
    ) -> list[str]:
        """The model's unchecked answer to each conversation, all at once if the mount can."""
        claim = self._claim(artifact_id, session)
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
        kernel, runtimes = self._kernel, self._runtimes
        with ExitStack() as held:
            yield lease_best(held, kernel, subject, messages, session, runtimes, progress)

    def load(self, profile: inward.Profile, model: inward.Model) -> Runtime:
        """Load a runtime ahead of its first request."""
        with self._runtimes.using(profile, model) as loaded:
            return loaded.runtime

    def load_for(self, subject: Subject) -> None:
        """Make this a host for `one_caller`, and begin to load for a subject that is a document."""
        self._runtimes.has_one_caller = True
        if isinstance(subject.what, Document) and not self._use_server:
            self._runtimes.expect(subject.recipe, len(subject.what.text.encode(errors="replace")))

    def prepare(self, artifact_id: str, *, session: str) -> None:
        """Load and mount ahead of the first request."""
        with mounted(self._kernel, self._runtimes, self._claim(artifact_id, session), Options()):
            pass

    def unload_idle(self) -> None:
        """Let go of each model that was not used lately, so that its drive can be ejected."""
        self._runtimes.unload_idle(self._idle_seconds)

    def _anywhere(
        self, request: Request, subject: Subject | None, progress: inward.Progress
    ) -> Events:
        here = partial(self._here, subject, progress)
        if self._use_server and (not subject or subject.may_split):
            return Handover(self._kernel, progress).answer(request, here)
        return here(request)

    def _here(self, given: Subject | None, progress: inward.Progress, request: Request) -> Events:
        check_length(request.messages)
        kernel = self._kernel
        try:
            subject = (
                _checked_anew(kernel, given) if given else subject_of(kernel, request, progress)
            )
        except inward.InwardError:
            if not (request.is_leased and self._use_server and (server := stand_in(kernel))):
                raise
            yield from check(kernel, request, relayed(kernel, request, server))
            return
        if request.caller:
            answer = partial(self._along_the_path, subject, progress)
            yield from recorded(kernel, request, request.caller, answer)
        else:
            request = evolve(request, session=request.session or new_run_id())
            yield from self._along_the_path(subject, progress, request)

    def _along_the_path(
        self, subject: Subject, progress: inward.Progress, request: Request
    ) -> Events:
        kernel, recipe = self._kernel, subject.recipe
        request = evolve(request, profile=recipe.profile.name, model=recipe.model.name)
        server = stand_in(kernel) if self._use_server else None
        model = ModelResponder(kernel, request, subject, self._runtimes, server)
        try:
            with closing(answer(kernel, request, subject, model, progress)) as events:
                while isinstance(event := next(events), Text):
                    yield event
            yield evolve(event, profile=recipe.profile.name, model=recipe.model.name)
        except DocumentTooLongError:
            # Only a profile's build knows what fits. That is noted, so the next request is settled
            # as a collection from the start.
            if not (split := as_collection(kernel, subject, progress)):
                raise
            yield from self._along_the_path(split, progress, request)
        except CannotCallToolsError as error:
            if request.options.must_call:
                raise
            warning = f"{error.message} It answered without them. {error.recovery}"
            request = evolve(request, options=evolve(request.options, tools=None))
            yield from with_warnings(self._along_the_path(subject, progress, request), [warning])

    def _claim(self, artifact_id: str, session: str) -> Claim:
        subject = subject_of(self._kernel, _leased(artifact_id, session), inward.no_progress)
        return Claim(cast("Artifact", subject.artifact), session, subject.recipe)


def _leased(artifact_id: str, session: str) -> Request:
    return Request((), artifact_id=artifact_id, session=session, is_leased=True)


def _checked_anew(kernel: inward.Kernel, subject: Subject) -> Subject:
    """A caller may have kept the subject for long, and its model been changed or revoked since."""
    if isinstance(subject.what, str):
        request = request_about(subject, (), "")
        return subject_of(kernel, request, inward.no_progress)
    recipe = subject.recipe
    if not recipe.model.id:
        return subject
    model = internalize.resolve_model(kernel, recipe.model.name)
    return evolve(subject, recipe=evolve(recipe, model=model)) if model.id else subject
