"""Whose fault a failed run was: the agent's or the machine's."""

import re
from collections.abc import Iterator, Sequence
from typing import Literal

from attrs import frozen

from inward._kernel import Kernel
from inward._support.text import counted
from inward.conditions._figures import figures
from inward.runs._ledger import RunRecord, list_runs

STALLS = {
    "cpu_stall_seconds": "waited for a processor",
    "memory_stall_seconds": "waited for memory",
    "io_stall_seconds": "waited for a disk",
    "cpu_throttled_seconds": "was throttled",
}
TELLING_SHARE = 0.2  # of the run's time spent stalled
TELLING_PRESSURE = 0.9  # of the window

_COMPARED_RUNS = 20
_USUAL = 0.7  # of this run's stall
_OWN_WRITING = 20 << 20  # bytes a second that can stall a disk
_KILLED, _INTERRUPTED = 137, 130
_OUT_OF_TIME = 124, 142  # `timeout`, and SIGALRM
_STOPPED = 129, _KILLED, 143
_SAYS_TIMEOUT = re.compile(r"(?i)time[d ]*out|deadline")
_SAYS_FULL = re.compile(r"No space left on device|Disk quota exceeded")


@frozen
class Verdict:
    """`cause` is `None` unless the run failed or was lost. Each reason is a phrase."""

    cause: Literal["agent", "machine", "unclear"] | None
    reasons: tuple[str, ...] = ()


def verdict_on(kernel: Kernel, run: RunRecord) -> Verdict:
    if run.state not in ("failed", "lost"):
        return Verdict(None)
    ending, code = _ending(run), run.exit_code
    errors = "\n".join([run.error_output or "", *(call.error or "" for call in run.calls or ())])
    if shortages := list(_shortages(run, errors)):
        return Verdict("machine", (*shortages, ending))
    if (pressure := run.conditions.get("peak_context_pressure", 0)) >= TELLING_PRESSURE:
        return Verdict("agent", (f"a prompt took {pressure:.0%} of the window", ending))
    successes = list_runs(
        kernel, name=run.name, states=["succeeded"], limit=_COMPARED_RUNS, problems=[]
    )
    stalls = dict(_stalls(run, successes))
    was_stopped = code is None or code in _STOPPED
    if was_stopped or code in _OUT_OF_TIME or _SAYS_TIMEOUT.search(errors):
        if any(stalls.values()):
            return Verdict("machine", (ending, *stalls))
        if was_stopped or not run.conditions.keys() & (STALLS.keys() - {"cpu_throttled_seconds"}):
            return Verdict("unclear", (ending, *stalls))
    return Verdict("unclear" if code == _INTERRUPTED else "agent", (ending, *stalls))


def _ending(run: RunRecord) -> str:
    if run.exit_code is None:
        return "its record broke off"
    if run.exit_code in _OUT_OF_TIME:
        return "it ran out of time"
    if run.exit_code in (*_STOPPED, _INTERRUPTED):
        return f"it was stopped from outside, by signal {run.exit_code - 128}"
    return f"it exited with {run.exit_code}"


def _shortages(run: RunRecord, errors: str) -> Iterator[str]:
    """A kill for memory may have hit any process, so it counts only if the command was killed."""
    kills = figures(run.conditions.get("oom_kills")).get(None)
    if kills and run.exit_code in (None, _KILLED):
        yield f"{counted(int(kills), 'kill')} for lack of memory"
    if disks := run.conditions.get("full_disks"):
        yield f"a disk was full: {', '.join(map(str, disks))}"
    elif said := _SAYS_FULL.search(errors):
        yield f"it says: {said[0]}"


def _stalls(run: RunRecord, successes: Sequence[RunRecord]) -> Iterator[tuple[str, bool]]:
    """Each that is telling, and whether it can be a cause."""
    from statistics import median  # here, since `runs observe` imports this module too

    for key, what in STALLS.items():
        if (share := share_stalled(run, key)) < TELLING_SHARE:
            continue
        phrase = f"some task {what} for {share:.0%} of the time"
        if successes and median(share_stalled(other, key) for other in successes) >= _USUAL * share:
            yield f"{phrase}, as in its successful runs", False
        elif _is_its_own(run, key):
            yield f"{phrase}, by the command's own doing", False
        else:
            others = ", ".join(map(str, _others(run)))
            yield f"{phrase}, beside {others}" if others else phrase, True


def share_stalled(run: RunRecord, key: str) -> float:
    return min(figures(run.conditions.get(key)).get(None, 0) / _seconds(run), 1)


def _is_its_own(run: RunRecord, key: str) -> bool:
    own, seconds = figures(run.conditions.get("command_usage")), _seconds(run)
    if key == "memory_stall_seconds":
        usable = figures(run.conditions.get("mem_usable_kb")).get(None, 0) * 1024
        return own.get("peak_memory_bytes", 0) > usable / 2 > 0
    if key == "io_stall_seconds":
        return own.get("read_bytes", 0) + own.get("written_bytes", 0) > _OWN_WRITING * seconds
    capacity = figures(run.conditions.get("cpus_usable")).get(None, 1) * seconds
    return own.get("cpu_seconds", 0) > max(sum(_others(run).values()), capacity / 2)


def _others(run: RunRecord) -> dict[str | None, float]:
    return figures(run.conditions.get("busiest_others"))


def _seconds(run: RunRecord) -> float:
    """A run that is lost, or not over, counts up to its last sample."""
    sampled = (run.samples[-1].at - run.started_at).total_seconds() if run.samples else 0
    return max(run.seconds or sampled, 1)
