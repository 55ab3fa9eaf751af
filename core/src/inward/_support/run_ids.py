"""The form of a run's id. A session with such a name is used once, and gc sweeps its folder."""

import os
import re

RUN_ID = re.compile("run_[0-9a-f]{12}")


def new_run_id() -> str:
    """An id for a run, or a name for a session that is used once."""
    return f"run_{os.urandom(6).hex()}"
