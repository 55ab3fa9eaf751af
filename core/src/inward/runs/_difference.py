"""Two runs side by side."""

from collections.abc import Iterable
from typing import Any

from attrs import frozen

from inward.runs._ledger import RunRecord
from inward.runs._summary import numbers


@frozen
class Pair:
    """One fact of two runs. It is `None` where a run lacks it."""

    a: Any
    b: Any


@frozen(kw_only=True)
class Difference:
    """What the runs were, what their `calls` add up to, and their numeric `conditions`."""

    a: str
    b: str
    run: dict[str, Pair]
    calls: dict[str, Pair]
    conditions: dict[str, Pair]


def difference(a: RunRecord, b: RunRecord) -> Difference:
    return Difference(
        a=a.id,
        b=b.id,
        run=_paired(_facts(a), _facts(b)),
        calls=_paired(totals(a), totals(b)),
        conditions=_paired(dict(numbers(a.conditions)), dict(numbers(b.conditions))),
    )


def totals(run: RunRecord) -> dict[str, Any]:
    """A sum is `None` if no call has that figure."""
    calls = run.calls or []
    models, tools = ([call for call in calls if call.kind == kind] for kind in ("model", "tool"))
    return {
        "model_calls": len(models),
        "tool_calls": len(tools),
        "failed_calls": sum(call.error is not None for call in calls),
        "model_seconds": _sum(call.seconds for call in models),
        "tool_seconds": _sum(call.seconds for call in tools),
        "prompt_tokens": _sum(call.prompt_tokens for call in models),
        "cached_tokens": _sum(call.cached_tokens for call in models),
        "output_tokens": _sum(call.output_tokens for call in models),
    }


def _facts(run: RunRecord) -> dict[str, Any]:
    return {key: getattr(run, key) for key in ("name", "state", "exit_code", "seconds", "command")}


def _sum(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return round(sum(known), 3) if known else None


def _paired(a: dict[str, Any], b: dict[str, Any]) -> dict[str, Pair]:
    return {key: Pair(a.get(key), b.get(key)) for key in a | b}
