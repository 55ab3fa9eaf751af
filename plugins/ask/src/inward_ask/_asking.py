"""One question, as one recorded run."""

import time
from collections.abc import Callable, Mapping
from typing import Any

from attrs import evolve, frozen

import inward
from inward.internalize import Message, Options
from inward.runs import Call, Run
from inward.status import Situation
from inward_ask._host import Host
from inward_ask._questions import check_question
from inward_ask._streams import gather
from inward_ask._subjects import find_subject
from inward_ask.collections import Source
from inward_ask.collections._catalog import Paths


@frozen(kw_only=True)
class Answer:
    """An answer with its receipt. The counts are what the runtime did.

    `seconds_to_first_token` is the whole wait, loading and reading included. `run_id` is `None`
    if the ledger could not be written. `answered_by` names the server that answered, if one did.
    `artifact_id` is `None` if no model ran. `sources` are what the answer draws on or, if none is
    `found` in a collection, the nearest passages. `fetched` says that the artifact came from a
    supplier just now.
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
    found: bool = True
    fetched: bool = False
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
    encoding: str | None = None,
    force: bool = False,
    options: Options | None = None,
    on_text: Callable[[str], object] = lambda _text: None,
    progress: inward.Progress = inward.no_progress,
) -> Answer:
    """Answer from a `source`, which is read at most once, a collection or an existing artifact.

    A folder, several files, or one that is too long for the model become a collection. If nothing
    in that answers the question, the model runs only with `force`. `on_text` gets the answer piece
    by piece. Raises `UsageError` for a bad request, `DocumentError`, `CollectionError`,
    `ModelError` or `ProfileError` for what it names, and `ContextLengthError` if the question does
    not fit.
    """
    check_question(question)
    started, arrivals = time.perf_counter(), list[float]()

    def pass_on(text: str) -> None:
        arrivals.append(time.perf_counter())
        on_text(text)

    subject = find_subject(
        kernel,
        source=source,
        collection=collection,
        artifact_id=artifact_id,
        profile=profile,
        model=model,
        params=params,
        encoding=encoding,
        progress=progress,
    )
    with Host(kernel, use_server=True) as host:
        progress("Loading the runtime")
        host.load_for(subject)
        situation = Situation(provider_mode="local_only")
        with Run(kernel, "ask", situation=situation, sample_seconds=1) as run:
            began, asked = kernel.now(), time.perf_counter()
            stream = host.generate_from(
                evolve(subject, force=force) if force else subject,
                [Message("user", question)],
                options or Options(),
                session=run.id,
                progress=progress,
            )
            text, ending = gather(stream, on_text=pass_on)
            if ending.artifact_id:
                call = Call(
                    at=began,
                    name=subject.recipe.model.name,
                    seconds=round(time.perf_counter() - asked, 4),
                    prompt=question,
                    answer=text,
                )
                run.record(ending.counted_in(call), window=ending.window)

    unrecorded = (f"The run is not on record: {run.error.message}",) if run.error else ()
    return Answer(
        answer=text,
        artifact_id=ending.artifact_id,
        cache_hit=ending.cache_hit,
        tokens_reused=ending.tokens_reused,
        tokens_computed=ending.tokens_computed,
        tokens_generated=ending.tokens_generated,
        stop_reason=ending.stop_reason,
        seconds_to_first_token=round(min(arrivals, default=time.perf_counter()) - started, 4),
        seconds_from_mount=ending.seconds_from_mount,
        run_id=run.id if run.recorded else None,
        profile=subject.recipe.profile.name,
        model=subject.recipe.model.name,
        answered_by=ending.answered_by,
        collection=ending.collection,
        sources=ending.sources,
        found=ending.found,
        fetched=ending.fetched,
        warnings=ending.warnings + unrecorded,
    )
