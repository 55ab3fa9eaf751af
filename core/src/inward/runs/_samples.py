"""A run's samples in the ledger."""

from __future__ import annotations

import json
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING

from inward.conditions import Sample
from inward.runs._database import reading, select

if TYPE_CHECKING:
    from sqlite3 import Connection


def store_samples(
    database: Connection, run_id: str, samples: Sequence[Sample], stored: Sequence[Sample]
) -> None:
    """Make these the run's samples, and write only those that are not `stored` already."""
    pairs = enumerate(zip(samples, stored, strict=False))
    same = next((n for n, (new, old) in pairs if new is not old), min(len(samples), len(stored)))
    database.execute("DELETE FROM samples WHERE run_id = ? AND number >= ?", (run_id, same))
    database.executemany(
        "INSERT INTO samples VALUES (?, ?, ?, ?)",
        (
            (run_id, number, sample.at.timestamp(), json.dumps(sample.readings))
            for number, sample in enumerate(samples[same:], start=same)
        ),
    )


def read_samples(home: Path, run_id: str) -> list[Sample]:
    query = "SELECT at, readings FROM samples WHERE run_id = ? ORDER BY number"
    with reading(f"the samples of {run_id}"):
        return [
            Sample(datetime.fromtimestamp(at, UTC), {**json.loads(readings)})
            for at, readings in select(home, query, run_id, since_version=2)
        ]
