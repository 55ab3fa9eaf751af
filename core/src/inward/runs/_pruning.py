"""Deletes old runs."""

from datetime import datetime

from attrs import frozen

from inward._kernel import Kernel
from inward.runs._database import transaction
from inward.runs._ledger import iter_runs

_OVER = "succeeded", "failed", "lost"
_BATCH = 500  # runs in one transaction, so that live runs can write in between


@frozen(kw_only=True)
class PruneResult:
    """How many runs `prune` removed, or with `dry_run` would remove."""

    dry_run: bool
    removed: int


def prune(
    kernel: Kernel,
    *,
    before: datetime | None = None,
    keep: int = 0,
    name: str | None = None,
    dry_run: bool = False,
) -> PruneResult:
    """Delete the runs that were over `before` a time, with their calls and samples.

    The latest `keep` of the runs that are over stay in any case, as do running and parked runs.
    `name` narrows all this to one name. Raises `LedgerError` if the ledger is unusable.
    """
    doomed = [
        (run.id,)
        for place, run in enumerate(iter_runs(kernel, name=name, states=_OVER))
        if place >= keep and (before is None or (run.ended_at or run.started_at) < before)
    ]
    for start in () if dry_run else range(0, len(doomed), _BATCH):
        with transaction(kernel.home) as database:
            database.execute("PRAGMA secure_delete = ON")  # a call may hold a prompt
            for rows in ("calls WHERE run_id", "samples WHERE run_id", "runs WHERE id"):
                database.executemany(f"DELETE FROM {rows} = ?", doomed[start : start + _BATCH])  # noqa: S608
    return PruneResult(dry_run=dry_run, removed=len(doomed))
