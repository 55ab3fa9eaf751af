"""A server's life: its socket, its run, and what its routes may ask of it."""

import asyncio
import logging
import os
import socket
import threading
from collections.abc import AsyncGenerator, Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, aclosing, contextmanager, suppress
from functools import partial
from ipaddress import ip_address
from typing import Any, Self, TypeVar

import uvicorn
from attrs import evolve

import inward
from inward import internalize
from inward.internalize import Message, Options
from inward.runs import Run
from inward.status import Situation
from inward.storage import explaining_os_errors, write_record
from inward_ask import Ending, Host, Request
from inward_ask.retrieval import SearchResult, search
from inward_serve._answering import Answering, Events
from inward_serve._app import build_app
from inward_serve._doorman import Doorman, remove_door
from inward_serve._doors import RESIDENT, doors_folder
from inward_serve._http import read_body
from inward_serve._offers import Offers
from inward_serve._outcomes import Metrics, Outcome
from inward_serve._presence import Address, claim, read_token
from inward_serve._settings import Settings

T = TypeVar("T")

_log = logging.getLogger("inward.serve")
_UPKEEP_SECONDS = 1
_GRACE_SECONDS = 3


class Server:
    """Listens from the start of its `with` block, and answers once `serve` is called.

    `model`, `profile` and `params` say how its sources and the parts of collections are read.
    """

    def __init__(
        self,
        kernel: inward.Kernel,
        *,
        settings: Settings | None = None,
        model: str | None = None,
        profile: str | None = None,
        params: Mapping[str, Any] | None = None,
    ) -> None:
        self.kernel = kernel
        self.settings = settings or kernel.settings("serve", Settings)
        self._host = Host(
            kernel,
            max_adapter_bytes=self.settings.max_adapter_bytes,
            max_models=self.settings.max_models,
            idle_seconds=self.settings.idle_seconds,
        )
        self._answering = Answering(self._host, self.settings.max_queue, self._record)
        self._metrics = Metrics()
        self._window: int | None = None  # that of the last answer
        self._run = Run(
            kernel, "serve", situation=Situation(provider_mode="local_only"), sample_seconds=5
        )
        self._offers = Offers(
            kernel,
            self._host,
            session=self.settings.session,
            run_id=self._run.id,
            choices={"model": model, "profile": profile, "params": params},
        )
        self._http: uvicorn.Server | None = None
        self._stopping = threading.Event()

    @explaining_os_errors("start the server")
    def __enter__(self) -> Self:
        settings, home = self.settings, self.kernel.home
        internalize.check_name("a session's name", settings.session)
        with ExitStack() as stack:
            self._announcement = stack.enter_context(claim(home, settings.session))
            self._listener = stack.enter_context(_listen(settings.host, settings.port))
            self.token = read_token(home) if settings.auth else None
            bound, port, *_ = self._listener.getsockname()
            nearest = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(bound, bound)  # noqa: S104
            self._address = Address(host=nearest, port=port)
            self._is_local = ip_address(bound).is_loopback
            stack.enter_context(self._run)
            stack.callback(self._offers.close)
            stack.enter_context(self._host)
            stack.callback(self._answering.close)
            self._resources = stack.pop_all()
        return self

    def __exit__(self, *exception: Any) -> None:
        self._resources.__exit__(*exception)

    @property
    def url(self) -> str:
        """The base URL for an OpenAI client."""
        return self._address.url

    def add_source(
        self, source: str | os.PathLike[str], *, progress: inward.Progress = inward.no_progress
    ) -> str:
        """Offer a file or folder, before `serve`. Gives its name as a model.

        A file that fits the window is one leased artifact, and its file name also asks it as it is
        after any edit. Anything else is a collection.
        """
        return self._offers.add_source(source, progress)

    def serve(self, *, on_ready: Callable[[], object] = lambda: None) -> None:
        """Answer requests until `stop`, or on the main thread until a signal."""
        config = uvicorn.Config(
            build_app(self),
            log_level="error",
            lifespan="off",
            ws="none",
            timeout_graceful_shutdown=_GRACE_SECONDS,
        )
        self._http = uvicorn.Server(config)
        upkeep = threading.Thread(target=self._keep_up, daemon=True)
        upkeep.start()
        try:
            address = evolve(self._address, collections=self._offers.collected)
            write_record(self._announcement, address)
            with self._door():
                on_ready()
                self._http.run([self._listener])
        finally:
            self.stop()
            upkeep.join()

    def stop(self) -> None:
        """Make `serve` return. Any thread may call it."""
        self._stopping.set()
        self._answering.stop()
        if self._http:
            self._http.should_exit = True

    @staticmethod
    async def read_body(request: Any, shape: type[T]) -> T:
        """A request's JSON as a record, within the server's limit. For other plugins' routes."""
        return await read_body(request, shape)

    def stream(
        self,
        model: str,
        messages: Sequence[Message],
        options: Options | None = None,
        *,
        force: bool = False,
        only: Sequence[str] = (),
        since: str | None = None,
        traceparent: str | None = None,
    ) -> AsyncGenerator[str | Ending, None]:
        """For an async route: the answer piece by piece, and then one `Ending`.

        `model` is a name from `/v1/models`. The request waits its turn like any other, and closing
        the stream cancels it. A refusal is an `InwardError`, which the route may let pass. With
        `force`, the model answers even if nothing in a collection seems to. `only` and `since`
        are as in a `Request`. The request's span joins the trace of a `traceparent` header.
        """

        def work(should_stop: Callable[[], bool]) -> Events:
            offered = self._offers.request_for(model)
            request = evolve(
                offered,
                messages=messages,
                options=options or Options(),
                force=force,
                only=only,
                since=since,
            )
            return self._answer(request, self._progress, should_stop)

        outcome = Outcome(model, messages, self.kernel.now(), traceparent)
        return self._answering.stream(work, outcome)

    def answer(
        self,
        model: str,
        messages: Sequence[Message],
        options: Options | None = None,
        *,
        force: bool = False,
    ) -> tuple[str, Ending]:
        """For a route that is not async: the whole text of `stream`, and how it ended."""

        async def collect() -> tuple[str, Ending]:
            pieces = []
            async with aclosing(self.stream(model, messages, options, force=force)) as items:
                while isinstance(item := await anext(items), str):
                    pieces.append(item)
            return item.stand_in or "".join(pieces), item

        return asyncio.run(collect())

    def search(
        self,
        name: str,
        query: str,
        *,
        limit: int = 5,
        only: Sequence[str] = (),
        since: str | None = None,
    ) -> SearchResult:
        """The best passages of a collection or a served file, by its name. It blocks."""
        if (offered := self._offers.request_for(name)).artifact_id:
            raise internalize.NotAttachedError(
                f"There is no collection or served file {name!r:.80}.", recovery="See /v1/models."
            )
        return search(
            self.kernel,
            query,
            source=offered.sources,
            collection=offered.collection,
            limit=limit,
            only=only,
            since=since,
            progress=self._progress,
        )

    def _answer(
        self, request: Request, progress: inward.Progress, should_stop: Callable[[], bool]
    ) -> Events:
        given = request.options
        options = evolve(given, should_stop=lambda: should_stop() or given.should_stop())
        return self._host.answer(evolve(request, options=options), progress=progress)

    @contextmanager
    def _door(self) -> Iterator[None]:
        """inward's own commands come this way, so a resident server is needed no more."""

        def answer(request: Request, progress: inward.Progress) -> Events:
            name = request.artifact_id or request.collection or ", ".join(request.sources)
            outcome = Outcome(name, request.messages, self.kernel.now())
            work = partial(self._answer, request, progress)
            return self._answering.attend(work, outcome, request.options.should_stop)

        with ExitStack() as stack:
            try:
                name = f"session-{self.settings.session}"
                stack.enter_context(Doorman(self.kernel, name, answer, strict=False))
                remove_door(doors_folder(self.kernel.home) / f"{RESIDENT}.door")
            except (OSError, AttributeError):  # Windows has no such sockets
                _log.warning("inward's own commands cannot reach this server", exc_info=True)
            yield

    def _progress(self, *_stage: object, **_unit: object) -> None:
        """A build outlasts its client, who may well ask again; but not the server."""
        self._answering.check_running()

    def _record(self, outcome: Outcome) -> None:
        try:
            if outcome.ending and outcome.ending.artifact_id:
                self._window = outcome.ending.window
            self._metrics.count(outcome)
            self._run.record(outcome.as_call())
        except (TypeError, ValueError):  # a runtime's counts are nonsense, but its answer stands
            _log.exception("A request was not recorded")

    def _keep_up(self) -> None:
        while not self._stopping.wait(_UPKEEP_SECONDS):
            if self._http and self._http.should_exit:  # a signal came
                self.stop()
            self._offers.renew_leases()
            with suppress(Exception):  # a runtime that fails to close must not end the upkeep
                self._host.unload_idle()


def _listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=1024)
    except (OSError, TypeError) as error:
        raise inward.InwardError(
            f"Cannot listen on {host} at port {port}: {error}",
            recovery="Choose another --port or --host; port 0 takes a free one.",
            code="E_LISTEN",
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or each token waits for an ACK
    return listener
