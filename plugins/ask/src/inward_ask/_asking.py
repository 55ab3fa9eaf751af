"""One question: create or reuse, lease, mount, answer and detach, as one recorded run."""

import os
import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from typing import Any

from attrs import frozen

import inward
from inward import internalize
from inward.internalize import Message, Options
from inward.runs import Run
from inward.status import Situation
from inward_ask import Answerer
from inward_ask._choosing import choose, loader_of
from inward_ask._host import Ending, Generate, Host, gather
from inward_ask._leasing import lease_source

MAX_QUESTION_CHARACTERS = 1_000_000


@frozen(kw_only=True)
class Answer:
    """An answer with its receipt. The counts are what the runtime did.

    `seconds_to_first_token` is the whole wait, loading and reading included. `run_id` is `None`
    if the ledger could not be written. `answered_by` names the server that answered, if one did.
    """

    answer: str
    artifact_id: str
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
    warnings: tuple[str, ...] = ()


def ask(
    kernel: inward.Kernel,
    question: str,
    *,
    source: str | os.PathLike[str] | None = None,
    artifact_id: str | None = None,
    model: str | None = None,
    profile: str | None = None,
    params: Mapping[str, Any] | None = None,
    options: Options | None = None,
    on_text: Callable[[str], object] = lambda _text: None,
    progress: inward.Progress = inward.no_progress,
) -> Answer:
    """Answer from a `source`, which is read at most once, or from an existing artifact."""
    _check_request(question, source, artifact_id, params)
    started, warnings = time.perf_counter(), []
    if source is None:
        document = None
        chosen, resolved = _as_made(kernel, str(artifact_id), profile, model, progress)
    else:
        document = internalize.Document(kernel, source)
        _ = document.text  # a bad source is refused before any model is downloaded
        chosen, resolved = choose(kernel, profile=profile, model=model, progress=progress)

    with ExitStack() as stack:
        host, server = stack.enter_context(Host(kernel)), _find_server(kernel)
        if not server:
            progress("Loading the runtime")
            host.load(chosen, resolved)
        situation = Situation(provider_mode="local_only")
        run = stack.enter_context(Run(kernel, "ask", situation=situation, sample_seconds=1))
        if document:
            created, lease = stack.enter_context(
                lease_source(
                    kernel,
                    document,
                    chosen,
                    resolved,
                    session=run.id,
                    params=params,
                    progress=progress,
                )
            )
            warnings += [f"Rebuilt: {created.rebuild_reason}"] if created.rebuild_reason else []
        else:
            lease = stack.enter_context(internalize.Lease(kernel, str(artifact_id), session=run.id))
        progress("Thinking")
        arrivals: list[float] = []

        def on_piece(text: str) -> None:
            arrivals.append(time.perf_counter())
            on_text(text)

        def answer_by(generate: Generate, model_name: str | None) -> tuple[str, Ending]:
            messages = [Message("user", question)]
            stream = generate(
                lease.artifact_id, messages, options or Options(), session=run.id, model=model_name
            )
            return gather(stream, on_piece)

        other_name = None if document else model
        try:  # a server is told the model's id, since its name may be a path
            answered = server and answer_by(server[1], other_name and resolved.id)
        except BrokenPipeError:
            raise  # our own reader has gone
        except ConnectionError as error:
            if arrivals:
                raise inward.InwardError(
                    f"The answer broke off: {error}.", recovery="Ask again.", code="E_SERVER"
                ) from error
            answered = server = None
        text, ending = answered or answer_by(host.generate, other_name)
        first_token = arrivals[0] if arrivals else time.perf_counter()
        run.observe(ending.tokens_reused + ending.tokens_computed, window=ending.window)

    if not ending.tokens_reused:
        warnings.append("Nothing was reused: the runtime read the whole document again.")
    if run.error:
        warnings.append(f"The run is not on record: {run.error.message}")
    return Answer(
        answer=text,
        artifact_id=lease.artifact_id,
        cache_hit=created.cache_hit if document else True,
        tokens_reused=ending.tokens_reused,
        tokens_computed=ending.tokens_computed,
        tokens_generated=ending.tokens_generated,
        stop_reason=ending.stop_reason,
        seconds_to_first_token=round(first_token - started, 4),
        seconds_from_mount=ending.seconds_from_mount,
        run_id=run.id if run.recorded else None,
        profile=chosen.name,
        model=resolved.name,
        answered_by=server[0] if server else None,
        warnings=tuple(warnings),
    )


def _find_server(kernel: inward.Kernel) -> tuple[str, Generate] | None:
    if Answerer not in kernel.kinds:  # a host may call `ask` without having loaded its plugin
        return None
    context = kernel.context()
    answers = kernel.consult(kernel.providers(Answerer), lambda a: a.connect(context))
    return next(((a.name, generate) for a, generate in answers if callable(generate)), None)


def _check_request(question: str, source: object, artifact_id: object, params: object) -> None:
    if (source is None) == (artifact_id is None):
        raise inward.UsageError(
            "There must be one thing to ask.", recovery="Give --source or --id."
        )
    if params and source is None:
        raise inward.UsageError(
            "An existing artifact's parameters are fixed.", recovery="Use --param with --source."
        )
    is_text = not any("\ud800" <= character <= "\udfff" for character in question)
    if not question.strip() or not is_text or len(question) > MAX_QUESTION_CHARACTERS:
        raise inward.UsageError(
            "The question is empty, too long or not valid UTF-8.",
            recovery=f"Ask in 1 to {MAX_QUESTION_CHARACTERS:,} characters.",
        )


def _as_made(
    kernel: inward.Kernel,
    artifact_id: str,
    profile: str | None,
    model: str | None,
    progress: inward.Progress,
) -> tuple[inward.Profile, inward.Model]:
    """The profile and model of an existing artifact. A bad one is refused before either loads."""
    artifact = internalize.verify(kernel, artifact_id)
    made_by = artifact.manifest.internalizer_profile
    if profile not in (None, made_by):
        raise inward.UsageError(
            f"{artifact_id} was made by the profile {made_by}, not {profile}.",
            recovery="Leave out --profile, or give --source.",
        )
    loader_of(kernel, internalize.find_profile(kernel, made_by))
    return internalize.profile_and_model_of(kernel, artifact, model=model, progress=progress)
