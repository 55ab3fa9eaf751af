"""Reports calls to a run, from any process."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any

from inward._errors import InwardError
from inward._kernel import Kernel
from inward._support.logs import logger
from inward.runs._calls import Call, read_calls, store_calls, without_text
from inward.runs._database import reading, transaction
from inward.runs._deferred import wait_for_writes
from inward.runs._ledger import get_run
from inward.runs._rows import find_row
from inward.runs._usage import Report, read_usage

TOTALS_ONLY = "That has only the totals of several requests, so the size of each prompt is unknown."


def observe(
    kernel: Kernel,
    run_id: str,
    usage: object,
    *,
    window: int | None = None,
    name: str | None = None,
    seconds: float | None = None,
) -> int:
    """Record a call to a model that has just ended. Gives its prompt's size, or 0 if unknown.

    `usage` is what `prompt_tokens` takes. `window` counts only if the run declared none. Raises
    `UsageError` for a usage without counts, and otherwise as `record_calls`.
    """
    report = read_usage(usage)
    record_report(kernel, run_id, report, window=window, name=name, seconds=seconds)
    return report.largest_prompt or 0


def record_report(
    kernel: Kernel, run_id: str, report: Report, *, window: int | None, **details: Any
) -> None:
    calls = calls_of(report, kernel.now(), **details)
    if is_repeated(kernel, run_id, report):
        calls = []
    record_calls(kernel, run_id, calls, window=window or report.window)


def record_calls(
    kernel: Kernel, run_id: str, calls: Sequence[Call], *, window: int | None = None
) -> None:
    """Add calls to a run that another process may own.

    Raises `UnknownRunError`, `LedgerError`, or `E_RUN_ENDED` if the run is over.
    """
    if (state := get_run(kernel, run_id, details=False).state) != "running":
        raise InwardError(
            f"The run {run_id} is over ({state}), and its record is closed.",
            recovery="Report each call before the run ends.",
            code="E_RUN_ENDED",
        )
    if not dict(find_row(kernel, run_id)).get("keeps_text"):
        calls = [without_text(call) for call in calls]
    with reading(run_id), transaction(kernel.home) as database:
        store_calls(run_id, calls, window, database)
    for call in calls:
        kernel.notify("run.call", call, run_id=run_id)


def calls_of(
    report: Report, now: datetime, *, name: str | None, seconds: float | None, **details: Any
) -> list[Call]:
    """The calls that ended `now`. The time and the text of several requests belong to none."""
    if len(report.calls) > 1:
        seconds, details = None, {}
        if report.largest_prompt is None:
            logger().warning(TOTALS_ONLY)
    return [
        Call(
            at=now - timedelta(seconds=seconds or 0),
            name=name or report.model,
            prompt_tokens=usage.prompt,
            cached_tokens=usage.cached,
            output_tokens=usage.output,
            seconds=seconds,
            **details,
        )
        for usage in report.calls
    ]


def is_repeated(kernel: Kernel, run_id: str, report: Report) -> bool:
    """Whether it is a snapshot of the latest call to a model that is on record."""
    if not report.is_snapshot:
        return False
    wait_for_writes(kernel.home, run_id)
    recent = [c for c in read_calls(kernel.home, run_id, latest=100) if c.kind == "model"]
    return [(c.prompt_tokens, c.cached_tokens) for c in recent[-1:]] == [
        (usage.prompt, usage.cached) for usage in report.calls
    ]
