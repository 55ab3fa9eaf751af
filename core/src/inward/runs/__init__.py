"""Runs: what the status describes, and what the conditions are recorded for."""

from inward._support.run_ids import new_run_id
from inward.runs._database import LedgerError
from inward.runs._ledger import RunRecord, UnknownRunError, get_run, list_runs, observe
from inward.runs._run import Run
from inward.runs._situation import current_run_id, current_situation
from inward.runs._summary import Comparison, Spread, Summary, summarize
from inward.runs._usage import prompt_tokens

__all__ = [
    "Comparison",
    "LedgerError",
    "Run",
    "RunRecord",
    "Spread",
    "Summary",
    "UnknownRunError",
    "current_run_id",
    "current_situation",
    "get_run",
    "list_runs",
    "new_run_id",
    "observe",
    "prompt_tokens",
    "summarize",
]
