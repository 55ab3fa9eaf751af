"""A run's id, and which run this code is inside of.

A session that is named like a run is used once, and gc sweeps its folder.
"""

import os
import re
from contextvars import ContextVar

RUN_ID = re.compile("run_[0-9a-f]{12}")

enclosing_run: ContextVar[str | None] = ContextVar("enclosing_run", default=None)


def new_run_id() -> str:
    """An id for a run, or a name for a session that is used once."""
    return f"run_{os.urandom(6).hex()}"


def current_run_id() -> str | None:
    """The id of the run that this code is inside of: a `with Run(...)`, else `INWARD_RUN`."""
    return enclosing_run.get() or os.environ.get("INWARD_RUN") or None
