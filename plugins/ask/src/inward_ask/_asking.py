"""One question: create or reuse, lease, mount, answer and detach, as one recorded run."""

import time
from collections.abc import Callable, Generator, Mapping
from contextlib import ExitStack
from typing import Any

from attrs import frozen

import inward
from inward.internalize import Message, Options
from inward.runs import Run
from inward.status import Situation
from inward_ask import Answerer
from inward_ask._host import Host
from inward_ask._streams import UNANSWERED, Ending, Generate, gather
from inward_ask._subjects import find_subject, lease_subject, nothing_matches
from inward_ask.collections import Source
from inward_ask.collections._catalog import Paths

MAX_QUESTION_CHARACTERS = 1_000_000


@frozen(kw_only=True)
class Answer:
    """An answer with its receipt. The counts are what the runtime did.

    `seconds_to_first_token` is the whole wait, loading and reading included. `run_id` is `None`
    if the ledger could not be written. `answered_by` names the server that answered, if one did.
    `artifact_id` is `None` if nothing in a collection matched.
    """

    answer: str
    artifact_id: str | None
    cache_hit: bool
    tokens_reused: int
    tokens_computed: int
    tokens_generated: int
    stop_reason: str
    seconds_to_first_token: float
    seconds_from_mount: float
    run_id: str | None
    profile: str
    model: str
    answered_by: str | None
    collection: str | None
    sources: tuple[Source, ...]
    warnings: tuple[str, ...] = ()


def ask(
    kernel: inward.Kernel,
    question: str,
    *,
    source: Paths | None = None,
    collection: str | None = None,
    artifact_id: str | None = None,
    model: str | None = None,
    profile: str | None = None,
    params: Mapping[str, Any] | None = None,
    options: Options | None = None,
    on_text: Callable[[str], object] = lambda _text: None,
    progress: inward.Progress = inward.no_progress,
) -> Answer:
    """Answer from a `source`, which is read at most once, a collection or an existing artifact.

    A folder, several files, or one that is too long for the model become a collection.
    """
    _check_question(question)
    messages, reply = [Message("user", question)], _Reply(on_text)
    subject = find_subject(
        kernel,
        source=source,
        collection=collection,
        artifact_id=artifact_id,
        profile=profile,
        model=model,
        params=params,
        progress=progress,
    )
    recipe, other_name = subject.recipe, model if artifact_id else None
    with ExitStack() as stack:
        host, server = stack.enter_context(Host(kernel)), _find_server(kernel)
        if not server:
            progress("Loading the runtime")
            host.load_for(subject)
        situation = Situation(provider_mode="local_only")
        run = stack.enter_context(Run(kernel, "ask", situation=situation, sample_seconds=1))
        leased, searched = stack.enter_context(
            lease_subject(kernel, subject, messages, session=run.id, progress=progress)
        )
        if leased:
            progress("Thinking")
            asked = leased.lease.artifact_id, messages, options or Options()
            # A server is told the model's id, since its name may be a path.
            if server and not reply.try_from(
                server[1](*asked, session=run.id, model=other_name and recipe.model.id)
            ):
                server = None
            if not server:
                reply.take(host.generate(*asked, session=run.id, model=other_name))
        elif searched:
            reply.add(nothing_matches(searched))
        ending = reply.ending
        run.observe(ending.tokens_reused + ending.tokens_computed, window=ending.window)

    warnings = [
        leased and leased.rebuild_reason and f"Rebuilt: {leased.rebuild_reason}",
        leased
        and not ending.tokens_reused
        and "Nothing was reused: the runtime read the document again.",
        *ending.warnings,
        run.error and f"The run is not on record: {run.error.message}",
    ]
    return Answer(
        answer="".join(reply.pieces),
        artifact_id=leased.lease.artifact_id if leased else None,
        cache_hit=bool(leased and leased.cache_hit),
        tokens_reused=ending.tokens_reused,
        tokens_computed=ending.tokens_computed,
        tokens_generated=ending.tokens_generated,
        stop_reason=ending.stop_reason,
        seconds_to_first_token=round(reply.waited(), 4),
        seconds_from_mount=ending.seconds_from_mount,
        run_id=run.id if run.recorded else None,
        profile=recipe.profile.name,
        model=recipe.model.name,
        answered_by=server[0] if server and leased else None,
        collection=searched.name if searched else None,
        sources=leased.sources if leased else (),
        warnings=tuple(warning for warning in warnings if isinstance(warning, str)),
    )


class _Reply:
    """The answer as it arrives."""

    def __init__(self, on_text: Callable[[str], object]) -> None:
        self._on_text, self._started = on_text, time.perf_counter()
        self._first: float | None = None
        self.pieces: list[str] = []
        self.ending = UNANSWERED

    def waited(self) -> float:
        """The seconds until the first piece; the first call fixes them."""
        self._first = self._first or time.perf_counter()
        return self._first - self._started

    def add(self, text: str) -> None:
        self.waited()
        self.pieces.append(text)
        self._on_text(text)

    def take(self, stream: Generator[str | Ending, None, None]) -> None:
        _, self.ending = gather(stream, on_text=self.add)

    def try_from(self, stream: Generator[str | Ending, None, None]) -> bool:
        """Take a server's answer, or say that it has none and that nothing was shown yet."""
        try:
            self.take(stream)
        except BrokenPipeError:
            raise  # our own reader has gone
        except ConnectionError as error:
            if self.pieces:
                raise inward.InwardError(
                    f"The answer broke off: {error}.", recovery="Ask again.", code="E_SERVER"
                ) from error
            return False
        return True


def _find_server(kernel: inward.Kernel) -> tuple[str, Generate] | None:
    if Answerer not in kernel.kinds:  # a host may call `ask` without having loaded its plugin
        return None
    context = kernel.context()
    answers = kernel.consult(kernel.providers(Answerer), lambda a: a.connect(context))
    return next(((a.name, generate) for a, generate in answers if callable(generate)), None)


def _check_question(question: str) -> None:
    is_text = not any("\ud800" <= character <= "\udfff" for character in question)
    if not question.strip() or not is_text or len(question) > MAX_QUESTION_CHARACTERS:
        raise inward.UsageError(
            "The question is empty, too long or not valid UTF-8.",
            recovery=f"Ask in 1 to {MAX_QUESTION_CHARACTERS:,} characters.",
        )
