"""A session that awaits its operator is a waiting question."""

import inward
from inward_assistant._rounds import parked_sessions
from inward_backlog import Item


def parked(context: inward.Context) -> list[Item]:
    """From the ledger, since no default sensor may use the network to ask an engine."""
    waiting = parked_sessions(context.kernel).items()
    return [Item(session_id, "the assistant awaits you", since) for session_id, since in waiting]
