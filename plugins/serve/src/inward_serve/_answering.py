"""Takes requests in, as many as may wait, and carries each answer from its thread to its client."""

import asyncio
import threading
from collections.abc import AsyncGenerator, Callable, Generator
from contextlib import closing, suppress
from typing import TypeAlias

import inward
from inward_ask import Ending, Host
from inward_serve._outcomes import Outcome

Work: TypeAlias = Callable[[Callable[[], bool]], Generator[str | Ending, None, None]]
"""A generation, given the function that says when it should stop."""

_Item: TypeAlias = str | Ending | Exception


class Answering:
    """Each request has a thread, and the host says whose turn it is."""

    def __init__(self, host: Host, max_queue: int, on_outcome: Callable[[Outcome], None]) -> None:
        self._host, self._max_queue, self._on_outcome = host, max_queue, on_outcome
        self._stopping = threading.Event()
        self._changed = threading.Condition()
        self.requests = 0
        """How many are being answered or waiting."""

    def stop(self) -> None:
        """End the generations in hand, and start no other."""
        self._stopping.set()

    def close(self) -> None:
        self.stop()
        with self._changed:
            self._changed.wait_for(lambda: not self.requests)

    def check_running(self) -> None:
        if self._stopping.is_set():
            raise _stopping()

    async def stream(self, work: Work, outcome: Outcome) -> AsyncGenerator[str | Ending, None]:
        """A generation's items. Closing this stops it, or takes it out of the queue.

        `outcome` is filled in along the way, and handed on before the last item.
        """
        loop, abandoned = asyncio.get_running_loop(), threading.Event()
        # Unbounded, so that a slow reader never holds up the others. An answer is small.
        items = asyncio.Queue[_Item]()

        def send(item: _Item) -> None:
            with suppress(RuntimeError):  # the loop has closed
                loop.call_soon_threadsafe(items.put_nowait, item)

        try:
            self._admit()
        except inward.InwardError as error:
            self._on_outcome(outcome.ended(error))
            raise
        arguments = work, outcome, abandoned, send
        threading.Thread(target=self._produce, args=arguments, daemon=True).start()
        try:
            while isinstance(item := await items.get(), str):
                yield item
                # With items waiting, `get` never pauses, and a hang-up would go unnoticed.
                await asyncio.sleep(0)
            if isinstance(item, Exception):
                raise item
            yield item
        finally:
            abandoned.set()

    def _admit(self) -> None:
        self.check_running()
        with self._changed:
            if self.requests >= self._max_queue + max(1, self._host.usage["concurrency"]):
                raise inward.InwardError(
                    f"{self._max_queue} requests are waiting already.",
                    recovery="Try again shortly.",
                    code="E_BUSY",
                )
            self.requests += 1

    def _produce(
        self,
        work: Work,
        outcome: Outcome,
        abandoned: threading.Event,
        send: Callable[[_Item], None],
    ) -> None:
        def should_stop() -> bool:
            return abandoned.is_set() or self._stopping.is_set()

        last: Ending | Exception = _stopping()
        try:
            with closing(work(should_stop)) as stream:
                for item in stream:
                    if should_stop():  # so that a cut answer never passes for a whole one
                        break
                    if isinstance(item, Ending):
                        last = item
                    else:
                        outcome.add(item)
                        send(item)
        except Exception as error:  # noqa: BLE001 - it is raised again for its own request
            last = error
        finally:
            is_cancelled = abandoned.is_set() and not isinstance(last, Ending)
            self._on_outcome(outcome.ended(None if is_cancelled else last))
            with self._changed:
                self.requests -= 1
                self._changed.notify_all()
            send(last)


def _stopping() -> inward.InwardError:
    return inward.InwardError(
        "The server is stopping.", recovery="Ask again once it is back.", code="E_STOPPING"
    )
