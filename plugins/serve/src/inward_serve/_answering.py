"""Takes requests in, as many as may wait, and carries each answer from its thread to its client."""

import asyncio
import threading
from collections.abc import AsyncGenerator, Callable, Generator, Iterator
from contextlib import closing, contextmanager, suppress
from typing import TypeAlias

import inward
from inward_ask import Ending, Host, Text
from inward_serve._outcomes import Outcome

Events: TypeAlias = Generator[Text | Ending, None, None]
Work: TypeAlias = Callable[[Callable[[], bool]], Events]
"""An answer, given the function that says when it should stop."""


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

    def attend(self, work: Work, outcome: Outcome, is_abandoned: Callable[[], bool]) -> Events:
        """The work's events. `outcome` is filled in on the way, and handed on before the last."""

        def should_stop() -> bool:
            return is_abandoned() or self._stopping.is_set()

        with self._counted(outcome), closing(work(should_stop)) as events:
            for event in events:
                if should_stop():  # so that a cut answer never passes for a whole one
                    raise _CancelledError if is_abandoned() else _stopping()
                outcome.add(event)
                if isinstance(event, Text):
                    yield event
        yield event

    async def stream(self, work: Work, outcome: Outcome) -> AsyncGenerator[str | Ending, None]:
        """As `attend`, on a thread. Closing this stops the work, or takes it out of the queue."""
        loop, abandoned = asyncio.get_running_loop(), threading.Event()
        # Unbounded, so that a slow reader never holds up the others. An answer is small.
        items = asyncio.Queue[Text | Ending | Exception]()

        def produce() -> None:
            with suppress(RuntimeError):  # the loop has closed
                try:
                    with closing(self.attend(work, outcome, abandoned.is_set)) as events:
                        for event in events:
                            loop.call_soon_threadsafe(items.put_nowait, event)
                except Exception as error:  # noqa: BLE001 - it is raised again for its own request
                    loop.call_soon_threadsafe(items.put_nowait, error)

        threading.Thread(target=produce, daemon=True).start()
        try:
            while isinstance(item := await items.get(), Text):
                yield item.text
                # With items waiting, `get` never pauses, and a hang-up would go unnoticed.
                await asyncio.sleep(0)
            if isinstance(item, Exception):
                raise item
            yield item
        finally:
            abandoned.set()

    @contextmanager
    def _counted(self, outcome: Outcome) -> Iterator[None]:
        with self._changed:
            self.requests += 1
            is_full = self.requests > self._max_queue + max(1, self._host.usage["concurrency"])
        failure = None
        try:
            self.check_running()
            if is_full:
                raise inward.InwardError(
                    f"{self._max_queue} requests are waiting already.",
                    recovery="Try again shortly.",
                    code="E_BUSY",
                )
            yield
        except Exception as error:
            failure = None if isinstance(error, _CancelledError) else error
            raise
        finally:
            self._on_outcome(outcome.ended(failure))
            with self._changed:
                self.requests -= 1
                self._changed.notify_all()


class _CancelledError(Exception):
    """The client has hung up."""


def _stopping() -> inward.InwardError:
    return inward.InwardError(
        "The server is stopping.", recovery="Ask again once it is back.", code="E_STOPPING"
    )
