"""The worker for one version's workflows."""

import asyncio
from typing import Any

from attrs import evolve
from temporalio import activity
from temporalio.client import Client
from temporalio.common import WorkerDeploymentVersion
from temporalio.exceptions import ApplicationError
from temporalio.worker import Worker, WorkerDeploymentConfig

import inward
from inward.storage import to_data
from inward_assistant import Assistant
from inward_temporal import _documents as documents
from inward_temporal._workflow import AssistantWorkflow, Carried


def version_worker(
    kernel: inward.Kernel, client: Client, name: str, build_id: str, *, identity: str | None = None
) -> Worker:
    def prepare(inputs: dict[str, Any]) -> tuple[Any, bytes]:
        session = Assistant(kernel, engine="temporal").prepare(
            inputs, content_hash=build_id, is_remote=True
        )
        return session, documents.pack(kernel, folder) if (
            folder := session.workspace_path
        ) else b""

    @activity.defn(name="open")
    async def open_session(inputs: dict[str, Any]) -> Any:
        """For a client that has only Temporal. Its repo_path must be allowed on this node."""
        session_id = str(activity.info().workflow_id)
        try:
            session, packed = await asyncio.to_thread(prepare, inputs)
        except inward.InwardError as error:
            raise ApplicationError(
                error.message, type=error.code, non_retryable=error.code != "E_ENGINE"
            ) from None
        pieces = await documents.upload(client, session_id, packed)
        return to_data(Carried(session=evolve(session, id=session_id), pieces=pieces))

    @activity.defn(name="release")
    async def release() -> None:
        await documents.release(client, str(activity.info().workflow_id))

    version = WorkerDeploymentVersion(deployment_name=name, build_id=build_id)
    return Worker(
        client,
        task_queue=name,
        workflows=[AssistantWorkflow],
        activities=[open_session, release],
        no_remote_activities=True,
        identity=identity,
        deployment_config=WorkerDeploymentConfig(version=version, use_worker_versioning=True),
    )
