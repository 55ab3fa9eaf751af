"""Runs: what the status describes, and what calls and conditions are recorded for."""

from typing import TYPE_CHECKING

from inward._lazy import lazy_exports
from inward._support.run_ids import current_run_id, new_run_id

if TYPE_CHECKING:
    from inward.runs._ancestry import inherited_run
    from inward.runs._calls import Call
    from inward.runs._database import LedgerError
    from inward.runs._ledger import RunRecord, get_run, list_runs
    from inward.runs._pruning import PruneResult, prune
    from inward.runs._reporting import observe, record_calls
    from inward.runs._rows import UnknownRunError
    from inward.runs._run import Run
    from inward.runs._situation import current_situation
    from inward.runs._summary import Comparison, Spread, Summary, summarize
    from inward.runs._usage import prompt_tokens

__all__ = [
    "Call",
    "Comparison",
    "LedgerError",
    "PruneResult",
    "Run",
    "RunRecord",
    "Spread",
    "Summary",
    "UnknownRunError",
    "current_run_id",
    "current_situation",
    "get_run",
    "inherited_run",
    "list_runs",
    "new_run_id",
    "observe",
    "prompt_tokens",
    "prune",
    "record_calls",
    "summarize",
]
# `inward status` is called often, and needs only the first of these.
_MODULES = """
    _situation _rows _database _usage _calls _ledger _reporting _run _summary _pruning _ancestry
"""
__getattr__ = lazy_exports(__all__, *(f"{__name__}.{name}" for name in _MODULES.split()))
