"""One thread does all the computing, for one request at a time; the others wait their turn."""

import asyncio
import threading
from collections.abc import AsyncGenerator, Callable, Generator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from typing import TypeAlias

import inward
from inward_ask import Ending

Work: TypeAlias = Callable[[Callable[[], bool]], Generator[str | Ending, None, None]]
"""A generation, given the function that says when it should stop."""


class Worker:
    """Running side by side would make each answer slower, and on shared state a different one."""

    def __init__(self, max_queue: int) -> None:
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="inward-serve")
        self._max_queue = max_queue
        self._stopping = threading.Event()
        self.requests = 0
        """How many are being answered or waiting."""

    def post(self, function: Callable[[], object]) -> None:
        """Run something in its turn."""
        with suppress(RuntimeError):  # we are stopping
            self._thread.submit(function)

    def stop(self) -> None:
        """End the generation in hand, and start no other."""
        self._stopping.set()

    def close(self) -> None:
        self.stop()
        self._thread.shutdown()

    async def stream(self, work: Work) -> AsyncGenerator[str | Ending, None]:
        """A generation's items. Closing this stops it, or takes it out of the queue."""
        if self.requests > self._max_queue:
            raise inward.InwardError(
                f"{self._max_queue} requests are waiting already.",
                recovery="Try again shortly.",
                code="E_BUSY",
            )
        loop, abandoned = asyncio.get_running_loop(), threading.Event()
        # Unbounded, so that a slow reader never holds up the others. An answer is small.
        items = asyncio.Queue[str | Ending | Exception]()

        def send(item: str | Ending | Exception) -> None:
            with suppress(RuntimeError):  # the loop has closed
                loop.call_soon_threadsafe(items.put_nowait, item)

        self.requests += 1
        turn = self._thread.submit(self._produce, work, abandoned, send)
        try:
            while isinstance(item := await items.get(), str):
                yield item
            if isinstance(item, Exception):
                raise item
            yield item
        finally:
            self.requests -= 1
            abandoned.set()
            turn.cancel()

    def _produce(
        self,
        work: Work,
        abandoned: threading.Event,
        send: Callable[[str | Ending | Exception], None],
    ) -> None:
        def should_stop() -> bool:
            return abandoned.is_set() or self._stopping.is_set()

        try:
            with closing(work(should_stop)) as stream:
                # Looked at after each item too, so that a cut answer never passes for a whole one.
                while not should_stop():
                    item = next(stream)
                    if not should_stop():
                        send(item)
                        if isinstance(item, Ending):
                            return
            send(
                inward.InwardError(
                    "The server is stopping.",
                    recovery="Ask again once it is back.",
                    code="E_STOPPING",
                )
            )
        except Exception as error:  # noqa: BLE001 - it is raised again for its own request
            send(error)
