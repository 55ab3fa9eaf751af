"""Failed runs beside successful ones, reading by reading."""

from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from itertools import islice
from typing import Any

from attrs import field, frozen

from inward._errors import InwardError
from inward._kernel import Kernel
from inward._values import OMIT
from inward.runs._ledger import iter_runs

_OUTCOMES = {"succeeded": "succeeded", "failed": "failed", "lost": "failed"}


@frozen(kw_only=True)
class Spread:
    """The readings of one group of runs. `count` is how many of its runs had one."""

    count: int
    min: float | None
    median: float | None
    mean: float | None
    max: float | None
    values: list[float] = field(metadata=OMIT)


@frozen(kw_only=True)
class Comparison:
    """`failed_higher` is the chance that a failed run read higher than a successful one.

    Ties count half, so 0.5 means that the reading says nothing of the outcome.
    """

    succeeded: Spread
    failed: Spread
    failed_higher: float | None


@frozen(kw_only=True)
class Summary:
    """The runs by state, and each numeric condition. Lost runs count among the failed."""

    name: str | None
    runs: dict[str, int]
    sensors: dict[str, Comparison]


def summarize(
    kernel: Kernel,
    *,
    name: str | None = None,
    limit: int | None = None,
    problems: list[InwardError] | None = None,
) -> Summary:
    """Compare the recorded conditions of the latest `limit` runs, or of all.

    A damaged record is left out, and its error goes to `problems`. Raises `LedgerError` if the
    ledger is unusable.
    """
    states = Counter(dict.fromkeys(_OUTCOMES, 0))
    readings = defaultdict[str, defaultdict[str, list[float]]](lambda: defaultdict(list))
    for run in islice(iter_runs(kernel, name=name, problems=problems), limit and max(limit, 0)):
        states[run.state] += 1
        if outcome := _OUTCOMES.get(run.state):
            for key, value in numbers(run.conditions):
                readings[key][outcome].append(value)
    sensors = {
        key: _compare(sorted(groups["succeeded"]), sorted(groups["failed"]))
        for key, groups in readings.items()
    }
    return Summary(name=name, runs=dict(states), sensors=sensors)


def numbers(conditions: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, float]]:
    """Each number under its dotted path. A boolean counts as 0 or 1."""
    for key, value in conditions.items():
        if isinstance(value, int | float):
            yield f"{prefix}{key}", int(value) if isinstance(value, bool) else value
        elif isinstance(value, dict):
            yield from numbers(value, f"{prefix}{key}.")


def _compare(succeeded: list[float], failed: list[float]) -> Comparison:
    below = sum(bisect_left(succeeded, value) + bisect_right(succeeded, value) for value in failed)
    pairs = len(succeeded) * len(failed)
    chance = round(below / 2 / pairs, 3) if pairs else None
    return Comparison(succeeded=_spread(succeeded), failed=_spread(failed), failed_higher=chance)


def _spread(ordered: list[float]) -> Spread:
    from statistics import fmean, median

    if not ordered:
        return Spread(count=0, min=None, median=None, mean=None, max=None, values=[])
    return Spread(
        count=len(ordered),
        min=ordered[0],
        median=median(ordered),
        mean=fmean(ordered),
        max=ordered[-1],
        values=ordered,
    )
