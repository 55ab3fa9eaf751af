"""A session that awaits its operator is a waiting question."""

import inward
from inward.runs import list_runs
from inward_backlog import Item


def parked(context: inward.Context) -> list[Item]:
    """From the ledger, since no default sensor may use the network to ask an engine."""
    runs = list_runs(context.kernel, name="assistant", parked=True, limit=None)
    return [
        Item(run.addr.partition("/")[2], "the assistant awaits you", run.ended_at) for run in runs
    ]
