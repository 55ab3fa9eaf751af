"""Reads sessions from their memos, which needs no live worker as a query would."""

from attrs import evolve
from temporalio.client import Client, WorkflowExecution, WorkflowExecutionStatus

from inward.storage import from_data
from inward_assistant import Session
from inward_temporal._cluster import unless_missing
from inward_temporal._workflow import MEMO

_LIVE = WorkflowExecutionStatus.RUNNING, WorkflowExecutionStatus.CONTINUED_AS_NEW


async def read_session(client: Client, session_id: str) -> Session | None:
    execution = await unless_missing(client.get_workflow_handle(session_id).describe())
    return await session_of(execution) if execution else None


async def session_of(execution: WorkflowExecution) -> Session | None:
    if not (data := await execution.memo_value(MEMO, None)):
        return None
    session = from_data(data, Session)
    if session.disposition or not execution.status or execution.status in _LIVE:
        return session
    notice = f"Its workflow is {execution.status.name.lower()}."
    return evolve(session, phase="settled", disposition="failed", notice=notice)
