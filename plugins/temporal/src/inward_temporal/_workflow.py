"""A session as a workflow. The rules are the assistant's; this only says where each step runs.

A build id does not cover this code. So a change here must replay the histories in the tests.
"""

import json
import re
from contextlib import suppress
from datetime import timedelta
from typing import Any

from attrs import evolve, frozen
from temporalio import exceptions, workflow
from temporalio.common import RetryPolicy, VersioningBehavior
from temporalio.exceptions import ActivityError, ApplicationError, TimeoutType

from inward.storage import from_data, to_data
from inward_assistant.rules import CONTRACT, RoundResult, Session

MEMO = "session"
_UNSERVED = "No node takes work from the queue "
_MEMO_CHARACTERS = 8_000  # of earlier rounds; each change of the memo adds to the history
_MAX_CARRIED_BYTES = 2_000_000  # the server refuses a payload of 2 MiB
_LAST_NODE_SECONDS = 3
_WAITS = (10, *[600] * 6)  # seconds for a node to take work; after the first, there is a notice
_RETRIES = RetryPolicy(initial_interval=timedelta(seconds=3), maximum_attempts=4)


@frozen(kw_only=True)
class Carried:
    """A workflow's whole state. `pieces` is how many hold its documents."""

    session: Session
    pieces: int = 0
    model_id: str | None = None
    last_node: str | None = None


@frozen(kw_only=True)
class Done:
    """What a node did, and its own queue."""

    node: str
    outcome: RoundResult


def model_queue(model_id: str) -> str:
    return f"model:{model_id}"


def name_queue(name: str) -> str:
    """Whoever has a model of that name says here what its id is."""
    return f"model-name:{name}"


def unserved_queue(session: Session) -> str | None:
    """The one in which the session's work has waited in vain, if it has."""
    _, is_unserved, queue = (session.notice or "").partition(_UNSERVED)
    return queue.removesuffix(".") if is_unserved else None


def published(session: Session) -> Any:
    """The session with only its latest rounds, for clients to read while no worker runs."""
    history = session.history
    while history[1:] and sum(len(e.message + e.reply) for e in history) > _MEMO_CHARACTERS:
        history = history[1:]
    return to_data(
        evolve(session, history=history, pending=tuple(m[:100] for m in session.pending))
    )


def _for_one_round(session: Session) -> Session:
    """A node needs the first pending message, and of the others only their number."""
    return evolve(session, pending=(*session.pending[:1], *("" for _ in session.pending[1:])))


@workflow.defn(name="assistant", sandboxed=False, versioning_behavior=VersioningBehavior.PINNED)
class AssistantWorkflow:
    """inward's own client passes `carried`. Any other gives just the inputs of the descriptor."""

    @workflow.init
    def __init__(self, inputs: dict[str, Any], carried: dict[str, Any] | None = None) -> None:  # noqa: ARG002
        self._state = from_data(carried, Carried) if carried else None
        self._early: list[Any] = []

    @workflow.signal(name=CONTRACT["continue_signal"])
    def resume(self, fields: Any = None) -> None:
        """A signal cannot be refused here, so one of the wrong shape is dropped."""
        if not self._state:
            self._early.append(fields)
        elif isinstance(fields, dict):
            message, end = (
                fields.get(CONTRACT["message_field"], ""),
                fields.get(CONTRACT["end_field"], False),
            )
            if isinstance(message, str) and isinstance(end, bool):
                self._publish(self._session.signalled(message=message, end=end))

    @workflow.query(name=CONTRACT["status_query"])
    def status(self) -> dict[str, object]:
        return self._state.session.status if self._state else {"phase": "provisioning", "round": 0}

    @workflow.run
    async def run(
        self, inputs: dict[str, Any], carried: dict[str, Any] | None = None
    ) -> dict[str, object] | None:
        if not carried:
            opened = await workflow.execute_local_activity(
                "open", inputs, start_to_close_timeout=timedelta(minutes=10)
            )
            self._state = from_data(opened, Carried)
            self._publish(self._session)
            for fields in self._early:
                self.resume(fields)
        while not self._session.disposition:
            if workflow.info().is_continue_as_new_suggested() and self._can_be_carried(inputs):
                workflow.continue_as_new(args=[inputs, to_data(self._state)])
            await workflow.wait_condition(lambda: self._session.phase != "awaiting_operator")
            if not self._session.disposition:
                await self._step()
        with suppress(ActivityError):
            await workflow.execute_local_activity(
                "release", schedule_to_close_timeout=timedelta(minutes=1)
            )
        return self._session.result

    @property
    def _carried(self) -> Carried:
        if not self._state:
            raise ApplicationError("The session is not open yet.")
        return self._state

    @property
    def _session(self) -> Session:
        return self._carried.session

    def _can_be_carried(self, inputs: dict[str, Any]) -> bool:
        """A long queue must shrink first. JSON spells a Chinese character in six bytes."""
        return len(json.dumps([inputs, to_data(self._state)])) < _MAX_CARRIED_BYTES

    def _publish(self, session: Session) -> None:
        self._state = evolve(self._carried, session=session)
        workflow.upsert_memo({MEMO: published(session)})

    async def _step(self) -> None:
        is_first = self._session.phase == "provisioning"
        try:
            if not self._carried.model_id:
                name = self._session.model
                given = re.fullmatch("(?:model:)?([0-9a-f]{64})", name)
                model_id = given[1] if given else await self._on(name_queue(name), "identify")
                self._state = evolve(self._carried, model_id=model_id)
            done = from_data(await self._place("provision" if is_first else "answer"), Done)
        except ActivityError as error:
            is_unserved = _is_unserved(error)
            reason = self._session.notice if is_unserved else getattr(error.cause, "message", None)
            self._publish(self._session.failed(reason or str(error)))
            return
        self._state, session = evolve(self._carried, last_node=done.node), self._session
        self._publish(
            session.provisioned(notice=done.outcome.notice)
            if is_first
            else session.answered(done.outcome)
        )

    async def _place(self, activity: str) -> Any:
        """The node of the last round has the conversation's state, so it is asked first."""
        if node := self._carried.last_node:
            with suppress(ActivityError):
                return await self._try(
                    node, activity, _LAST_NODE_SECONDS, RetryPolicy(maximum_attempts=1)
                )
        return await self._on(model_queue(str(self._carried.model_id)), activity)

    async def _on(self, queue: str, activity: str) -> Any:
        earlier_notice = self._session.notice
        for attempt, seconds in enumerate(_WAITS, start=1):
            try:
                result = await self._try(queue, activity, seconds, _RETRIES)
                break
            except ActivityError as error:
                if not _is_unserved(error) or attempt == len(_WAITS):
                    raise
                if (notice := f"{_UNSERVED}{queue}.") != self._session.notice:
                    self._publish(evolve(self._session, notice=notice))
        self._state = evolve(self._carried, session=evolve(self._session, notice=earlier_notice))
        return result

    async def _try(self, queue: str, activity: str, seconds: float, retries: RetryPolicy) -> Any:
        return await workflow.execute_activity(
            activity,
            to_data(evolve(self._carried, session=_for_one_round(self._session))),
            task_queue=queue,
            schedule_to_start_timeout=timedelta(seconds=seconds),
            start_to_close_timeout=timedelta(hours=2),
            heartbeat_timeout=timedelta(seconds=10),
            retry_policy=retries,
        )


def _is_unserved(error: ActivityError) -> bool:
    return (
        isinstance(error.cause, exceptions.TimeoutError)
        and error.cause.type == TimeoutType.SCHEDULE_TO_START
    )
