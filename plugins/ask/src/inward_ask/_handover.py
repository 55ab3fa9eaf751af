"""Hands a whole request to a server, and does it here if there is none, or if it dies."""

import os
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from os.path import expanduser
from pathlib import Path
from typing import Protocol

from attrs import evolve

import inward
from inward_ask._declarations import Answerer, declared
from inward_ask._events import UNANSWERED, Ending, Events, Generate, Text, with_warnings
from inward_ask._passages import SearchResult
from inward_ask._request import Request


class Server(Protocol):
    """Takes one request. Raises `ConnectionError` if it cannot, or cannot finish."""

    def answer(self, request: Request, progress: inward.Progress) -> Events: ...

    def search(self, request: Request, limit: int, progress: inward.Progress) -> SearchResult: ...


class Reach(Protocol):
    """Gives a server with this process's plugins and config. If it may `start` one, it does."""

    def __call__(self, context: inward.Context, *, start: bool) -> Server | None: ...


class Handover:
    """For one request. `may_start` is asked only if no server is running."""

    def __init__(
        self,
        kernel: inward.Kernel,
        progress: inward.Progress,
        may_start: Callable[[], bool] = lambda: False,
    ) -> None:
        self._kernel, self._progress, self._may_start = kernel, progress, may_start
        self._warnings: list[str] = []

    def answer(self, request: Request, here: Callable[[Request], Events]) -> Events:
        request, shown = self._with_copies(request), ""
        for name, server, sent in () if stand_in(self._kernel) else self._servers(request):
            try:
                with closing(server.answer(sent, self._progress)) as events:
                    for event in events:
                        if isinstance(event, Ending):
                            yield evolve(event, answered_by=name)
                            return
                        shown += event.text
                        yield event
                # The caller has said that it should stop.
                yield evolve(UNANSWERED, answered_by=name)
                return
            except ConnectionError as error:
                if shown:
                    self._warnings.append(f"The answer was begun again here, since {error}.")
        yield from with_warnings(_going_on_from(shown, here(request)), self._warnings)

    def search(
        self, request: Request, limit: int, here: Callable[[Request], SearchResult]
    ) -> SearchResult:
        request = self._with_copies(request)
        for _, server, sent in self._servers(request):
            with suppress(ConnectionError):
                return server.search(sent, limit, self._progress)
        result = here(request)
        return evolve(result, warnings=(*self._warnings, *result.warnings))

    def _with_copies(self, request: Request) -> Request:
        """Standard input can be read only here, and a server fetches no address."""
        if not any(name == "-" or ":" in name for name in request.sources):
            return request
        from inward_ask._copies import with_lasting_paths

        warn = request.options.announce
        paths = with_lasting_paths(self._kernel, request.sources, self._progress, warn)
        return evolve(request, sources=paths)

    def _servers(self, request: Request) -> Iterator[tuple[str, Server, Request]]:
        """At most one, with its name and the request as it is to be sent."""
        answerers = [a for a in declared(self._kernel, Answerer) if a.reach]
        if not answerers or not (sent := _from_anywhere(self._kernel, request)):
            return
        for start in (False, True):
            for answerer in answerers if not start or self._may_start() else ():
                if server := self._reach(answerer, start=start):
                    yield answerer.name, server, sent
                    return

    def _reach(self, answerer: Answerer, *, start: bool) -> Server | None:
        try:
            return answerer.reach(self._kernel.context(), start=start) if answerer.reach else None
        except Exception as error:  # noqa: BLE001 - the question does not depend on a server
            self._warnings.append(f"It was done without a server: {error}")
            return None


def stand_in(kernel: inward.Kernel) -> tuple[str, Generate] | None:
    """The first answerer that stands in for the model now, with its name."""
    if Answerer not in kernel.kinds:
        return None
    context = kernel.context()
    providers = [p for p in kernel.providers(Answerer) if p.declaration.connect]
    answers = kernel.consult(providers, lambda a: a.connect and a.connect(context))
    return next(((a.name, generate) for a, generate in answers if callable(generate)), None)


def _from_anywhere(kernel: inward.Kernel, request: Request) -> Request | None:
    """The request as a process in another folder understands it, if it can be put so."""
    # Not `abspath`, which would take `link/..` for this folder.
    sources = [name and str(Path(expanduser(name)).absolute()) for name in request.sources]
    tables = (table for table in kernel.config.values() if isinstance(table, dict))
    values = [*request.params.values(), *(value for table in tables for value in table.values())]
    if any(map(_is_own_to_a_process, sources)) or any(map(_lies_here, values)):
        return None
    model = request.model
    if model and _lies_here(model):
        from inward_ask._choosing import lasting_model_name

        model = lasting_model_name(kernel, model)
    return evolve(request, sources=sources, model=model)


def _is_own_to_a_process(path: str) -> bool:
    return os.path.normpath(path).startswith(("/dev/", "/proc/"))  # such as /dev/stdin


def _lies_here(value: object) -> bool:
    return isinstance(value, str) and not os.path.isabs(value) and os.path.exists(value)


def _going_on_from(shown: str, events: Events) -> Events:
    """The events without the text that was `shown` already, as long as they repeat it."""
    again = ""
    with closing(events):
        for event in events:
            if shown and isinstance(event, Text):
                if shown.startswith(again := again + event.text):
                    continue
                yield Text(again.removeprefix(shown), starts_over=not again.startswith(shown))
                shown = again = ""
                continue
            if again != shown:
                yield Text(again, starts_over=True)
            yield event
