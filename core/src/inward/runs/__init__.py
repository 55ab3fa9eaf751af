"""Runs: what the status describes, and what the conditions are recorded for."""

from inward.runs._database import LedgerError
from inward.runs._ledger import RunRecord, UnknownRunError, get_run, list_runs, observe
from inward.runs._run import Run
from inward.runs._situation import current_situation

__all__ = [
    "LedgerError",
    "Run",
    "RunRecord",
    "UnknownRunError",
    "current_situation",
    "get_run",
    "list_runs",
    "observe",
]
