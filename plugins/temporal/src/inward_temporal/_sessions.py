"""Reads sessions from their memos, which needs no live worker as a query would."""

from pathlib import Path
from typing import TypeVar

from attrs import evolve
from temporalio.client import Client, WorkflowExecution, WorkflowExecutionStatus

from inward.storage import canonical_json, parse_record
from inward_assistant.rules import Session
from inward_temporal._cluster import unless_missing
from inward_temporal._workflow import MEMO, unserved_queue

T = TypeVar("T")

_LIVE = WorkflowExecutionStatus.RUNNING, WorkflowExecutionStatus.CONTINUED_AS_NEW


def as_record(data: object, shape: type[T], name: str) -> T:
    """What the cluster held, unless a later release wrote it."""
    return parse_record(canonical_json(data), shape, path=Path(name), recovery="Start another.")


async def read_session(client: Client, session_id: str) -> Session | None:
    execution = await unless_missing(client.get_workflow_handle(session_id).describe())
    return await session_of(execution) if execution else None


async def session_of(execution: WorkflowExecution) -> Session | None:
    if not (data := await execution.memo_value(MEMO, None)):
        return None
    session = as_record(data, Session, f"The session {execution.id}")
    if session.disposition or not execution.status or execution.status in _LIVE:
        return session
    if execution.status == WorkflowExecutionStatus.TERMINATED and unserved_queue(session):
        return evolve(session, phase="settled", disposition="ended")
    notice = f"Its workflow is {execution.status.name.lower()}."
    return evolve(session, phase="settled", disposition="failed", notice=notice)
