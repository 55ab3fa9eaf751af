"""One question, as one recorded run."""

import os
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import datetime
from functools import partial
from typing import Any

from attrs import evolve, fields_dict, frozen

import inward
from inward.internalize import Options
from inward.runs import current_run_id
from inward_ask._events import MODEL, Ending, Events, Support, Verdict, gather
from inward_ask._handover import Handover
from inward_ask._passages import Source
from inward_ask._request import Caller, Paths, Request, check_question


@frozen(kw_only=True)
class Answer:
    """An answer with its receipt. The counts are what the runtime did.

    `seconds_to_first_token` is the whole wait, loading and reading included. `run_id` is `None`
    if the ledger could not be written. `answered_by` names the server that answered, if one did.
    `artifact_id` is `None` if no model ran. `sources` are what the answer draws on or, if none is
    `found` in a collection, the nearest passages. `fetched` says that the artifact came from a
    supplier just now. `responder` names who answered, and `verdicts` are those of the checks.

    `support` is `confirmed`, `unchecked` or `doubtful`, for the `support_reason`; or `None` if
    there is nothing to judge. `withdrawn` is the model's answer, if another stands in for it.
    `file_warnings` are those of the `warnings` that tell how a file was read.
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
    responder: str = MODEL
    verdicts: tuple[Verdict, ...] = ()
    support: Support | None = None
    support_reason: str | None = None
    withdrawn: str | None = None
    file_warnings: tuple[str, ...] = ()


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
    only: Paths = (),
    since: datetime | str | None = None,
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
    not fit. `only` and `since` are as in a `Request`.
    """
    request = Request(
        question,
        sources=source,
        collection=collection,
        artifact_id=artifact_id,
        model=model,
        profile=profile,
        params=params,
        encoding=encoding,
        only=only,
        since=since,
        force=force,
        options=options or Options(),
    )
    return answer_once(kernel, request, on_text, progress)


def answer_once(
    kernel: inward.Kernel,
    request: Request,
    on_text: Callable[[str], object],
    progress: inward.Progress,
    may_start: Callable[[], bool] = lambda: False,
) -> Answer:
    handover = Handover(kernel, progress, may_start)
    return answer_by(
        partial(handover.answer, here=partial(_here, kernel, progress)), request, on_text
    )


def answer_by(
    respond: Callable[[Request], Events], request: Request, on_text: Callable[[str], object]
) -> Answer:
    """The request as a run of its own, and its whole answer."""
    check_question(request.messages[-1].content)
    started, arrivals = time.perf_counter(), list[float]()

    def pass_on(text: str) -> None:
        arrivals.append(time.perf_counter())
        on_text(text)

    request = evolve(request, caller=Caller(_current_folder(), current_run_id()))
    text, ending = gather(respond(request), on_text=pass_on)
    return answer_of(text, ending, min(arrivals, default=time.perf_counter()) - started)


def answer_of(text: str, ending: Ending, seconds_to_first_token: float) -> Answer:
    shared = fields_dict(Answer).keys() & fields_dict(Ending)
    return Answer(
        answer=text,
        seconds_to_first_token=round(seconds_to_first_token, 4),
        **{name: getattr(ending, name) for name in shared},
    )


def _here(kernel: inward.Kernel, progress: inward.Progress, request: Request) -> Events:
    from inward_ask._host import Host  # only now, since a server needs none of it from us

    with Host(kernel, use_server=True, one_caller=True) as host:
        yield from host._here(None, progress, request)


def _current_folder() -> str:
    with suppress(FileNotFoundError):  # it was deleted
        return os.getcwd()
    return os.path.expanduser("~")
