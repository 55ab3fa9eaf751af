"""One node's work: it polls for the versions in use, and for the models that it can serve now."""

import asyncio
import os
import shutil
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

from attrs import evolve
from temporalio import activity
from temporalio.client import Client
from temporalio.exceptions import ApplicationError
from temporalio.service import RPCError
from temporalio.worker import Worker

import inward
from inward.internalize import ModelError, resolve_model
from inward.runs import list_runs
from inward.storage import from_data, to_data
from inward_assistant import Rounds, parked_sessions
from inward_assistant.rules import RoundResult, Session
from inward_models import list_models
from inward_temporal import _catalog as catalog
from inward_temporal import _documents as documents
from inward_temporal._sessions import as_record, read_session
from inward_temporal._versions import version_worker
from inward_temporal._workflow import Carried, Done, model_queue, name_queue
from inward_temporal._workspaces import working, workspace_of

_TICK_SECONDS = 1
_HEARTBEAT_SECONDS = 2
_SWEPT_PER_TICK = 10


class Node:
    def __init__(
        self, kernel: inward.Kernel, client: Client, workflow_type: str, rounds: Rounds
    ) -> None:
        self._kernel, self._client, self._type, self._rounds = kernel, client, workflow_type, rounds
        self._own = os.urandom(6).hex()
        self._turn = asyncio.Lock()  # one piece of work at a time, whichever queue it came from
        self._workers: dict[str, tuple[Worker, asyncio.Task[None]]] = {}
        self._closing: set[asyncio.Task[None]] = set()
        self._ids: dict[str, str] = {}
        self._versions: frozenset[str] = frozenset()
        self._unswept: list[str] = []

    async def serve(self, stop: threading.Event, only: str | None) -> None:
        """With `only`, that session's model is fetched if need be, so that `chat` is enough."""
        with working(self._kernel):
            await self._serve(stop, only)

    async def _serve(self, stop: threading.Event, only: str | None) -> None:
        aliases = await self._fetch_model_of(only) if only else {}
        try:
            while not stop.is_set():
                await self._reconcile(aliases)
                with suppress(RPCError, inward.InwardError):  # the next tick tries again
                    await self._sweep()
                await asyncio.to_thread(stop.wait, _TICK_SECONDS)
        finally:
            await asyncio.gather(
                *(worker.shutdown() for worker, _ in self._workers.values()), *self._closing
            )
            if only:
                with suppress(RPCError, inward.InwardError):
                    await self._close_if_over(only)

    async def _reconcile(self, aliases: dict[str, str]) -> None:
        with suppress(RPCError):  # while the cluster is away, the workers wait for it
            self._versions = (await catalog.describe(self._client, self._type)).in_use
        reports = await asyncio.to_thread(list_models, self._kernel)
        ids = {r.name: r.id for r in reports if r.id and r.state == "ready" and not r.hidden}
        self._ids = ids | {name: found for name, found in aliases.items() if found in ids.values()}
        queues = [name_queue(name) for name in self._ids]
        queues += (q for i in ids.values() for q in (model_queue(i), self._own_queue(i)))
        wanted: dict[str, Callable[[], Worker]] = {
            q: partial(self._model_worker, q) for q in queues
        }
        wanted |= {
            v: partial(version_worker, self._kernel, self._client, self._type, v)
            for v in self._versions
        }
        for key in self._workers.keys() - wanted.keys():
            self._closing.add(task := asyncio.create_task(self._workers.pop(key)[0].shutdown()))
            task.add_done_callback(self._closing.discard)
        for key in () if self._closing else wanted.keys() - self._workers.keys():
            self._workers[key] = (worker := wanted[key]()), asyncio.create_task(worker.run())
        for _, running in self._workers.values():
            if running.done():
                running.result()

    def _own_queue(self, model_id: str) -> str:
        return f"{model_queue(model_id)}@{self._own}"

    def _model_worker(self, queue: str) -> Worker:
        @activity.defn(name="identify")
        async def identify(job: dict[str, Any]) -> str:
            return self._ids[job["session"]["model"]]

        @activity.defn(name="provision")
        async def provision(job: dict[str, Any]) -> Any:
            return await self._do(
                job, lambda *task: RoundResult(notice=self._rounds.provision(*task))
            )

        @activity.defn(name="answer")
        async def answer(job: dict[str, Any]) -> Any:
            return await self._do(job, self._rounds.answer)

        return Worker(
            self._client,
            task_queue=queue,
            activities=[identify, provision, answer],
            max_concurrent_activities=1,
        )

    async def _do(
        self, data: dict[str, Any], work: Callable[[Session, str, Callable[[], bool]], RoundResult]
    ) -> Any:
        job, cancelled = from_data(data, Carried), threading.Event()
        session, folder = (
            evolve(job.session, model=str(job.model_id)),
            workspace_of(self._kernel, job.session.id),
        )

        async def in_turn() -> RoundResult:
            async with self._turn:
                # The session may be of a newer release, and the model may be gone.
                as_record(data["session"], Session, f"The session {session.id}")
                await asyncio.to_thread(resolve_model, self._kernel, session.model)
                if job.last_node not in (None, self._own_queue(session.model)):
                    self._rounds.tell("takeover", session.id, f"from {session.node or 'another'}")
                if job.pieces and not folder.exists():
                    packed = await documents.download(self._client, session.id, job.pieces)
                    self._rounds.tell("fetch", session.id, f"{len(packed):,} bytes of documents")
                    try:
                        await asyncio.to_thread(documents.unpack, packed, folder)
                    except inward.InwardError as error:
                        if session.phase != "provisioning":
                            raise
                        return RoundResult(notice=error.message)  # the first round tries again
                workspace = str(folder) if job.pieces else ""
                return await asyncio.to_thread(work, session, workspace, cancelled.is_set)

        task = asyncio.create_task(in_turn())
        try:
            while not task.done():
                activity.heartbeat()
                await asyncio.wait([task], timeout=_HEARTBEAT_SECONDS)
            return to_data(Done(node=self._own_queue(session.model), outcome=task.result()))
        except inward.InwardError as error:  # another node's copy of the model may be in order
            is_final = not isinstance(error, ModelError)
            raise ApplicationError(
                f"{error.message} {error.recovery}", type=error.code, non_retryable=is_final
            ) from None
        finally:
            cancelled.set()
            await asyncio.gather(task, return_exceptions=True)

    async def _sweep(self) -> None:
        """Close this node's runs of sessions that are over, a few at a time."""
        if not self._turn.locked():
            async with self._turn:
                await asyncio.to_thread(self._rounds.unload_idle)
        if not self._unswept:
            self._unswept = await asyncio.to_thread(self._open_sessions)
        batch, self._unswept = self._unswept[:_SWEPT_PER_TICK], self._unswept[_SWEPT_PER_TICK:]
        for session_id in batch:
            await self._close_if_over(session_id)

    def _open_sessions(self) -> list[str]:
        """The parked ones, and those whose documents a killed worker has left here."""
        runs = list_runs(self._kernel, name="assistant", states=["lost"], limit=None)
        lost = (run.addr.partition("/")[2] for run in runs)
        left = [session for session in lost if workspace_of(self._kernel, session).exists()]
        return [*parked_sessions(self._kernel), *left]

    async def _close_if_over(self, session_id: str) -> None:
        if (session := await read_session(self._client, session_id)) and session.disposition:
            await documents.release(self._client, session_id)  # a terminated workflow could not
            await asyncio.to_thread(self._close, session)

    def _close(self, session: Session) -> None:
        Rounds.end_run(self._kernel, session)
        Rounds.forget(self._kernel, folder := workspace_of(self._kernel, session.id))
        shutil.rmtree(folder, ignore_errors=True)

    async def _fetch_model_of(self, session_id: str) -> dict[str, str]:
        with suppress(inward.InwardError):  # then another node must have it
            if session := await read_session(self._client, session_id):
                model = await asyncio.to_thread(resolve_model, self._kernel, session.model)
                return {session.model: model.id} if model.id else {}
        return {}
