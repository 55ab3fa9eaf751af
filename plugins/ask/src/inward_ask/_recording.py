"""Records a question as a run of its own, wherever it is answered."""

import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from attrs import evolve

import inward
from inward.runs import Call, Run
from inward.status import Situation
from inward_ask._events import Events, Text
from inward_ask._request import Caller, Request

_INTERRUPTED = 130


def recorded(
    kernel: inward.Kernel, request: Request, caller: Caller, answer: Callable[[Request], Events]
) -> Events:
    situation = Situation(worktree=Path(caller.folder), provider_mode="local_only")
    run = Run(kernel, "ask", situation=situation, sample_seconds=1, parent=caller.run_id or "")
    with run, closing(answer(evolve(request, session=run.id))) as events:
        began, started, pieces = kernel.now(), time.perf_counter(), []
        try:
            while isinstance(event := next(events), Text):
                pieces.append(event.text)
                yield event
        except GeneratorExit:
            run.exit_code = _INTERRUPTED
            raise
        if event.artifact_id:
            call = Call(
                at=began,
                name=event.model,
                seconds=round(time.perf_counter() - started, 4),
                prompt=request.question,
                answer="".join(pieces),
            )
            run.record(event.counted_in(call), window=event.window)
    unrecorded = (f"The run is not on record: {run.error.message}",) if run.error else ()
    yield evolve(
        event, run_id=run.id if run.recorded else None, warnings=event.warnings + unrecorded
    )
