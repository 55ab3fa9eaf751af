"""The connection, by Temporal's own settings, and its failures as inward's errors."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import TypeVar

from temporalio.client import Client
from temporalio.envconfig import ClientConfig
from temporalio.service import RPCError, RPCStatusCode

import inward

R = TypeVar("R")
T = TypeVar("T")

DEFAULT_ADDRESS = "localhost:7233"
_CONNECT_SECONDS = 2.5  # within the deadline of the overview
_EXCHANGE_SECONDS = 10  # a busy deployment holds a request for a second or two
_BUSY_ATTEMPTS = 25


class Cluster:
    """Connects at first use. `TEMPORAL_ADDRESS` and its siblings, or a profile, say how."""

    def __init__(self) -> None:
        self._client: Client | None = None
        self._address = DEFAULT_ADDRESS

    def call(
        self, action: Callable[[Client], Awaitable[T]], seconds: float | None = _EXCHANGE_SECONDS
    ) -> T:
        """Run one exchange with the cluster to its end."""

        async def run() -> T:
            async with asyncio.timeout(_CONNECT_SECONDS):
                client = self._client = self._client or await self._connect()
            async with asyncio.timeout(seconds):
                return await action(client)

        try:
            return asyncio.run(run())
        except (RPCError, RuntimeError, OSError) as error:
            raise inward.InwardError(
                f"Temporal at {self._address} failed: {str(error) or 'it does not answer':.300}.",
                recovery="Check that it runs, and TEMPORAL_ADDRESS, TEMPORAL_NAMESPACE, "
                "TEMPORAL_TLS and TEMPORAL_API_KEY.",
                code="E_ENGINE",
            ) from error

    async def _connect(self) -> Client:
        config = ClientConfig.load_client_connect_config()
        self._address = config["target_host"] = config.get("target_host") or DEFAULT_ADDRESS
        return await Client.connect(**config)


async def patiently(method: Callable[[R], Awaitable[T]], request: R) -> T:
    """A deployment that is being changed turns requests away for a moment.

    The SDK's own retries would start with a second's wait, which is most of a round.
    """
    for attempt in range(1, _BUSY_ATTEMPTS):
        try:
            return await method(request)
        except RPCError as error:
            if error.status != RPCStatusCode.RESOURCE_EXHAUSTED:
                raise
        await asyncio.sleep(0.02 * attempt)
    return await method(request)


async def unless_missing(request: Awaitable[T]) -> T | None:
    """The reply, or `None` if what was asked for does not exist. Its namespace must."""
    try:
        return await request
    except RPCError as error:
        if error.status != RPCStatusCode.NOT_FOUND or error.message.lower().startswith("namespace"):
            raise
        return None
