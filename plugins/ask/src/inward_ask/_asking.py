"""One question: create or reuse, lease, mount, answer and detach, as one recorded run."""

import os
import time
from collections.abc import Callable, Generator, Mapping
from contextlib import ExitStack, closing
from typing import Any

from attrs import frozen

import inward
from inward import internalize
from inward.internalize import Completion, Message, Options
from inward.runs import Run
from inward.status import Situation
from inward_ask._choosing import choose, loader_of

MAX_QUESTION_CHARACTERS = 1_000_000


@frozen(kw_only=True)
class Answer:
    """An answer with its receipt. The counts are what the runtime did.

    `seconds_to_first_token` is the whole wait, loading and reading included. `run_id` is `None`
    if the ledger could not be written.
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
        chosen, resolved = choose(kernel, profile, model, progress)

    with internalize.blaming(f"profile {chosen.name}"), ExitStack() as stack:
        progress("Loading the runtime")
        runtime = stack.enter_context(loader_of(kernel, chosen)(resolved))
        situation = Situation(ctx_limit=runtime.window, provider_mode="local_only")
        run = stack.enter_context(Run(kernel, "ask", situation=situation, sample_seconds=1))
        cache_hit = True
        if document:
            created = internalize.create(
                kernel,
                document,
                model=resolved,
                profile=chosen.name,
                params=params,
                progress=progress,
            )
            artifact_id, cache_hit = created.artifact_id, created.cache_hit
            warnings += [f"Rebuilt: {created.rebuild_reason}"] if created.rebuild_reason else []
        progress("Verifying and mounting")
        lease = stack.enter_context(internalize.Lease(kernel, str(artifact_id), session=run.id))
        mount = stack.enter_context(runtime.mount(lease.use(scope="qa")))
        mounted = time.perf_counter()
        stream = mount.generate([Message("user", question)], options or Options())
        text, first_token, completion = _follow(stream, on_text)
        run.observe(completion.tokens_reused + completion.tokens_computed)

    if run.error:
        warnings.append(f"The run is not on record: {run.error.message}")
    return Answer(
        answer=text,
        artifact_id=lease.artifact_id,
        cache_hit=cache_hit,
        tokens_reused=completion.tokens_reused,
        tokens_computed=completion.tokens_computed,
        tokens_generated=completion.tokens_generated,
        stop_reason=completion.stop_reason,
        seconds_to_first_token=round(first_token - started, 4),
        seconds_from_mount=round(first_token - mounted, 4),
        run_id=run.id if run.recorded else None,
        profile=chosen.name,
        model=resolved.name,
        warnings=tuple(warnings),
    )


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


def _follow(
    stream: Generator[str | Completion, None, None], on_text: Callable[[str], object]
) -> tuple[str, float, Completion]:
    """The whole text, the time of its first piece, and how it ended."""
    pieces: list[str] = []
    first = None
    with closing(stream):
        for item in stream:
            first = first or time.perf_counter()
            if isinstance(item, Completion):
                return "".join(pieces), first, item
            if not isinstance(item, str):
                raise TypeError(f"its runtime yielded a {type(item).__name__}, not text")
            pieces.append(item)
            on_text(item)
    raise TypeError("its runtime ended without a Completion")
