"""Tells observers of events, each on a thread of its own, so that none holds up the work."""

from __future__ import annotations

import atexit
import time
from functools import partial
from typing import TYPE_CHECKING
from weakref import WeakSet

from inward._collector import Provider
from inward._declarations import Observer
from inward._errors import describe
from inward._support.logs import logger
from inward._support.threads import Mailbox
from inward._values import Event

if TYPE_CHECKING:
    from inward._kernel import Kernel

MAX_WAITING_EVENTS = 10_000
_IDLE_SECONDS = 30
_SORTING_SECONDS = 1  # for the hooks that declare the observers


class Audience:
    """The observers of one kernel. They are declared once, when the first event comes."""

    def __init__(self, kernel: Kernel) -> None:
        self._kernel = kernel
        self._incoming = Mailbox(self._sort)
        self._mailboxes: list[tuple[Provider[Observer], Mailbox[Event]]] | None = None

    def tell(self, event: Event) -> None:
        if self._mailboxes != []:
            _unheard.add(self)
            self._incoming.put(event)

    def wait(self) -> None:
        """Give each observer its time of grace to catch up."""
        _unheard.discard(self)
        self._incoming.wait(_SORTING_SECONDS)
        started = time.monotonic()
        for (observer, plugin), mailbox in self._mailboxes or ():
            if not mailbox.wait(started + observer.grace_seconds - time.monotonic()):
                problem = (
                    f"not done {observer.grace_seconds:g} s after the work, so events were lost"
                )
                self._kernel.report(plugin, f"observer {observer.name}: {problem}")

    def _sort(self, events: list[Event]) -> None:
        if self._mailboxes is None:
            self._mailboxes = [
                (provider, Mailbox(partial(self._deliver, provider)))
                for provider in self._kernel.providers(Observer)
            ]
            if self._mailboxes:
                self._incoming.idle_seconds = _IDLE_SECONDS
        for (observer, plugin), mailbox in self._mailboxes:
            for event in filter(observer.wants, events):
                if mailbox.backlog < MAX_WAITING_EVENTS:
                    mailbox.put(event)
                else:
                    problem = f"over {MAX_WAITING_EVENTS:,} events behind, so some were dropped"
                    self._kernel.report(plugin, f"observer {observer.name}: {problem}")

    def _deliver(self, provider: Provider[Observer], events: list[Event]) -> None:
        observer, plugin = provider
        for event in events:
            try:
                observer.notify(event, self._kernel.context())
            except BaseException as error:  # noqa: BLE001 - sys.exit() is a plugin's failure too
                logger().debug("The observer %s failed", observer.name, exc_info=True)
                self._kernel.report(plugin, f"observer {observer.name}: {describe(error)}")


_unheard = WeakSet[Audience]()


@atexit.register
def _wait_for_all() -> None:
    for audience in list(_unheard):
        audience.wait()
