"""A run's row in the ledger. `inward status` needs no more, and so imports no record."""

from __future__ import annotations

import json
from typing import TYPE_CHECKING, Any, Literal, get_args

from inward._errors import InwardError
from inward._kernel import Kernel
from inward.runs._database import lock_path, reading, select
from inward.runs._deferred import wait_for_writes

if TYPE_CHECKING:
    from sqlite3 import Row

State = Literal["running", "parked", "succeeded", "failed", "lost"]
_COLUMN_TYPES: dict[str, Any] = {
    **dict.fromkeys(("id", "name", "addr"), str),
    **dict.fromkeys(("neighbours", "prompt_tokens", "peak_prompt_tokens"), int),
    **dict.fromkeys(("exit_code", "ctx_limit"), int | None),
    "parent": str | None,
}


class UnknownRunError(InwardError):
    """This home has no run with that id."""

    code = "E_UNKNOWN_RUN"

    def __init__(self, kernel: Kernel, run_id: str) -> None:
        super().__init__(
            f"There is no run {run_id!r} in {kernel.home}.",
            recovery="See `inward runs list`, and check --home, INWARD_HOME and INWARD_RUN.",
        )


def find_row(kernel: Kernel, run_id: str) -> Row:
    """The ledger's row for a run."""
    wait_for_writes(kernel.home, run_id)
    if run_id.isascii() and (
        rows := select(kernel.home, "SELECT * FROM runs WHERE id = ?", run_id)
    ):
        with reading(run_id):
            check_types(rows[0])
        return rows[0]
    raise UnknownRunError(kernel, run_id)


def frozen_values(row: Row) -> dict[str, Any]:
    """What was frozen when the run started, as JSON values."""
    return {
        **json.loads(row["situation"]),
        "ctx_limit": row["ctx_limit"],
        "neighbours": row["neighbours"],
    }


def is_alive(kernel: Kernel, run_id: str) -> bool:
    """Whether the run's process still holds its lock."""
    from inward.storage import is_locked

    return is_locked(lock_path(kernel.home, run_id))


def check_types(row: Row) -> None:
    for column, expected in _COLUMN_TYPES.items():
        if not isinstance(row[column], expected):
            raise TypeError(f"its {column} is {row[column]!r:.40}")
    if row["state"] not in get_args(State):
        raise ValueError(f"its state is {row['state']!r:.40}")
