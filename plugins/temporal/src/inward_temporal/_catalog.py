"""The catalog is a Worker Deployment named for the workflow type. A build id is a content hash."""

import asyncio
import time
import zlib
from typing import NamedTuple

from temporalio.api.common.v1 import Payload
from temporalio.api.deployment.v1 import WorkerDeploymentVersion
from temporalio.api.enums.v1 import TaskQueueType, WorkerDeploymentVersionStatus
from temporalio.api.taskqueue.v1 import TaskQueue
from temporalio.api.workflowservice import v1 as api
from temporalio.client import Client

from inward_assistant import Catalog
from inward_temporal._cluster import patiently, unless_missing

BRIEF_POLLER = "inward-deploy"
_DOCUMENT = "document"
_POLLER_SECONDS = 75  # an idle worker's poll lasts a minute; dead ones stay listed for longer
_DRAINING = WorkerDeploymentVersionStatus.WORKER_DEPLOYMENT_VERSION_STATUS_DRAINING


class Deployment(NamedTuple):
    """`in_use` are the versions that workers must serve. `token` detects a change since."""

    catalog: Catalog
    in_use: frozenset[str] = frozenset()
    token: bytes = b""


async def describe(client: Client, name: str) -> Deployment:
    request = api.DescribeWorkerDeploymentRequest(namespace=client.namespace, deployment_name=name)
    asking = patiently(client.workflow_service.describe_worker_deployment, request)
    if not (reply := await unless_missing(asking)):
        return Deployment(Catalog())
    info = reply.worker_deployment_info
    summaries = sorted(info.version_summaries, key=lambda s: s.create_time.ToNanoseconds())
    routed = info.routing_config.current_deployment_version.build_id
    draining = {s.deployment_version.build_id for s in summaries if s.status == _DRAINING}
    catalog = Catalog(
        versions=tuple(s.deployment_version.build_id for s in summaries), routed=routed or None
    )
    return Deployment(catalog, frozenset(filter(None, {routed, *draining})), reply.conflict_token)


async def await_version(client: Client, name: str, build_id: str) -> None:
    """A version is whole only once a worker has polled for it, and its queue is registered."""
    while not (found := await _version(client, name, build_id)) or not found.version_task_queues:
        await asyncio.sleep(0.2)


async def set_current(client: Client, name: str, build_id: str, token: bytes = b"") -> None:
    request = api.SetWorkerDeploymentCurrentVersionRequest(
        namespace=client.namespace,
        deployment_name=name,
        build_id=build_id,
        conflict_token=token,
        identity=client.identity,
    )
    await patiently(client.workflow_service.set_worker_deployment_current_version, request)


async def store_document(client: Client, name: str, build_id: str, text: str) -> None:
    payload = Payload(metadata={"encoding": b"binary/plain"}, data=zlib.compress(text.encode()))
    request = api.UpdateWorkerDeploymentVersionMetadataRequest(
        namespace=client.namespace,
        deployment_version=WorkerDeploymentVersion(deployment_name=name, build_id=build_id),
        upsert_entries={_DOCUMENT: payload},
    )
    await patiently(client.workflow_service.update_worker_deployment_version_metadata, request)


async def read_document(client: Client, name: str, build_id: str) -> str:
    found = await _version(client, name, build_id)
    stored = found.worker_deployment_version_info.metadata.entries[_DOCUMENT].data if found else b""
    return zlib.decompress(stored).decode() if stored else ""


async def _version(
    client: Client, name: str, build_id: str
) -> api.DescribeWorkerDeploymentVersionResponse | None:
    version = WorkerDeploymentVersion(deployment_name=name, build_id=build_id)
    request = api.DescribeWorkerDeploymentVersionRequest(
        namespace=client.namespace, deployment_version=version
    )
    return await unless_missing(
        patiently(client.workflow_service.describe_worker_deployment_version, request)
    )


async def count_workers(client: Client, queue: str, *, of_activities: bool = False) -> int:
    kinds = TaskQueueType.TASK_QUEUE_TYPE_WORKFLOW, TaskQueueType.TASK_QUEUE_TYPE_ACTIVITY
    request = api.DescribeTaskQueueRequest(
        namespace=client.namespace,
        task_queue=TaskQueue(name=queue),
        task_queue_type=kinds[of_activities],
    )
    pollers = (await patiently(client.workflow_service.describe_task_queue, request)).pollers
    recent = (p for p in pollers if time.time() - p.last_access_time.ToSeconds() < _POLLER_SECONDS)
    return len({poller.identity for poller in recent} - {BRIEF_POLLER})
