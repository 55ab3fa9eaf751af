"""The engine, as a client of the cluster."""

import asyncio
import threading
import time
from contextlib import suppress

from attrs import evolve
from temporalio.client import Client
from temporalio.common import PinnedVersioningOverride, WorkerDeploymentVersion
from temporalio.service import RPCError

import inward
from inward.storage import to_data
from inward_assistant import Catalog, Definition, Rounds
from inward_assistant.rules import CONTRACT, Session
from inward_models import verify
from inward_temporal import _catalog as catalog
from inward_temporal import _documents as documents
from inward_temporal._cluster import Cluster
from inward_temporal._node import Node
from inward_temporal._sessions import read_session, session_of
from inward_temporal._versions import version_worker
from inward_temporal._workflow import MEMO, Carried, published, unserved_queue

_DEPLOY_SECONDS = 60
_UPLOAD_SECONDS = 600
_ECHO_SECONDS = 2


class TemporalEngine:
    def __init__(self, kernel: inward.Kernel) -> None:
        self._kernel, self._call = kernel, Cluster().call

    def catalog(self, workflow_type: str) -> Catalog:
        return self._call(lambda client: catalog.describe(client, workflow_type)).catalog

    def document(self, workflow_type: str, content_hash: str) -> str:
        return self._call(lambda client: catalog.read_document(client, workflow_type, content_hash))

    def deploy(self, definition: Definition, *, only_if_first: bool = False) -> None:
        self._route(
            definition.content.workflow_type,
            definition.content_hash,
            definition.text,
            only_if_first,
        )

    def route(self, workflow_type: str, content_hash: str) -> None:
        self._route(workflow_type, content_hash, None, only_if_first=False)

    def workers(self, task_queue: str) -> int:
        return self._call(lambda client: catalog.count_workers(client, task_queue))

    def start(self, workflow_type: str, session: Session) -> None:
        packed = (
            documents.pack(self._kernel, session.workspace_path) if session.workspace_path else b""
        )
        model_id = None
        with suppress(inward.InwardError):  # then a worker that knows the model will give its id
            model_id = verify(self._kernel, session.model, mode="stat").id
        version = WorkerDeploymentVersion(
            deployment_name=workflow_type, build_id=session.content_hash
        )

        async def start(client: Client) -> None:
            pieces = await documents.upload(client, session.id, packed)
            await client.start_workflow(
                workflow_type,
                args=[{}, to_data(Carried(session=session, pieces=pieces, model_id=model_id))],
                id=session.id,
                task_queue=workflow_type,
                memo={MEMO: published(session)},
                versioning_override=PinnedVersioningOverride(version),
            )

        self._call(start, _UPLOAD_SECONDS)

    def signal(self, session_id: str, message: str, *, end: bool) -> Session:
        fields = {CONTRACT["message_field"]: message, CONTRACT["end_field"]: end}

        async def send(client: Client) -> Session:
            if not (before := await read_session(client, session_id)):
                raise ConnectionError(f"the session {session_id} has vanished")
            handle, queue = client.get_workflow_handle(session_id), unserved_queue(before)
            if end and queue and not await catalog.count_workers(client, queue, of_activities=True):
                await handle.terminate(reason="It was ended while no node could take it.")
                await documents.release(client, session_id)
                return await read_session(client, session_id) or before
            await handle.signal(CONTRACT["continue_signal"], fields)
            deadline = time.monotonic() + _ECHO_SECONDS  # so that the next status shows it
            while time.monotonic() < deadline:
                after = await read_session(client, session_id)
                if after and after.signals_received > before.signals_received:
                    return after
                await asyncio.sleep(0.02)
            return evolve(before, notice="The signal is sent, and no worker has taken it yet.")

        return self._call(send)

    def session(self, session_id: str) -> Session | None:
        return self._call(lambda client: read_session(client, session_id))

    def sessions(self, workflow_type: str, limit: int) -> list[Session]:
        async def listed(client: Client) -> list[Session]:
            query = f"WorkflowType = '{workflow_type}' AND ExecutionStatus != 'ContinuedAsNew'"
            found = [await session_of(e) async for e in client.list_workflows(query, limit=limit)]
            return list(filter(None, found))

        return self._call(listed, 30)

    def work(
        self, workflow_type: str, rounds: Rounds, stop: threading.Event, *, only: str | None = None
    ) -> None:
        self._call(
            lambda client: Node(self._kernel, client, workflow_type, rounds).serve(stop, only), None
        )

    def _route(self, name: str, build_id: str, document: str | None, only_if_first: bool) -> None:
        async def route(client: Client) -> None:
            # A version exists only once it was polled for, and takes the route only while it is.
            async with version_worker(
                self._kernel, client, name, build_id, identity=catalog.BRIEF_POLLER
            ):
                await catalog.await_version(client, name, build_id)
                if document is not None:
                    await catalog.store_document(client, name, build_id, document)
                for attempts_left in reversed(range(5)):
                    now = await catalog.describe(client, name)
                    if now.catalog.routed == build_id or (only_if_first and now.catalog.routed):
                        return
                    try:
                        await catalog.set_current(client, name, build_id, now.token)
                        return
                    except RPCError:  # most likely, someone else changed the deployment just now
                        if not attempts_left:
                            raise
                        await asyncio.sleep(0.3)

        self._call(route, _DEPLOY_SECONDS)
