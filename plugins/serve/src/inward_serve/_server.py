"""A server's life: its socket, leases, run and worker."""

import os
import secrets
import socket
import threading
from collections.abc import Callable, Generator, Mapping, Sequence
from contextlib import ExitStack, closing, suppress
from datetime import datetime
from ipaddress import ip_address
from pathlib import PurePath
from typing import Any, NamedTuple, Self, TypeVar

import uvicorn
from attrs import field, frozen
from attrs.validators import ge, gt, le

import inward
from inward import internalize
from inward.internalize import Message, Options
from inward.runs import Run
from inward.status import Situation, Status
from inward.storage import explaining_os_errors, write_record
from inward_ask import Ending, Host, Subject, find_subject, lease_subject
from inward_ask.collections import Collection, list_collections
from inward_serve._app import build_app
from inward_serve._http import read_body
from inward_serve._presence import Address, claim, read_token
from inward_serve._worker import Worker

T = TypeVar("T")

_UPKEEP_SECONDS = 1
_GRACE_SECONDS = 3


@frozen(kw_only=True)
class Settings:
    """The `[serve]` table, and the flags of the same names. A `port` of 0 takes a free one."""

    host: str = "127.0.0.1"
    port: int = field(default=8741, validator=[ge(0), le(65_535)])
    session: str = "serve"
    auth: bool = True
    max_adapter_bytes: int = field(default=2 << 30, validator=ge(0))
    max_models: int = field(default=2, validator=gt(0))
    idle_seconds: float = field(default=600.0, validator=gt(0))
    max_queue: int = field(default=64, validator=ge(0))


class Offer(NamedTuple):
    """What a client can ask: `name` is its `model`, and `title` is for people."""

    name: str
    title: str
    created_at: datetime | None


class Server:
    """Listens from the start of its `with` block, and answers once `serve` is called.

    `model`, `profile` and `params` say how its sources and the parts of collections are read.
    """

    def __init__(
        self,
        kernel: inward.Kernel,
        settings: Settings | None = None,
        *,
        model: str | None = None,
        profile: str | None = None,
        params: Mapping[str, Any] | None = None,
    ) -> None:
        self._wishes: dict[str, Any] = {"model": model, "profile": profile, "params": params}
        self.kernel = kernel
        self.settings = settings or kernel.settings("serve", Settings)
        self.worker = Worker(self.settings.max_queue)
        self.host = Host(
            kernel,
            max_adapter_bytes=self.settings.max_adapter_bytes,
            max_models=self.settings.max_models,
            idle_seconds=self.settings.idle_seconds,
        )
        self._run = Run(
            kernel, "serve", situation=Situation(provider_mode="local_only"), sample_seconds=5
        )
        self._leases: dict[str, internalize.Lease] = {}
        self._files: dict[str, tuple[str, str]] = {}
        self._own_collections: set[str] = set()
        self._renewing = threading.Lock()
        self._window: int | None = None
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
            self.address = Address(host=nearest, port=port, secret=secrets.token_urlsafe(32))
            self.is_local = ip_address(bound).is_loopback
            stack.enter_context(self._run)
            self._held = stack.enter_context(ExitStack())
            stack.enter_context(self.host)
            stack.callback(self.worker.close)
            self._resources = stack.pop_all()
        return self

    def __exit__(self, *exception: Any) -> None:
        self._resources.__exit__(*exception)

    @property
    def url(self) -> str:
        """The base URL for an OpenAI client."""
        host = self.address.host
        return f"http://{f'[{host}]' if ':' in host else host}:{self.address.port}/v1"

    def add_source(
        self, source: str | os.PathLike[str], *, progress: inward.Progress = inward.no_progress
    ) -> str:
        """Offer a file or folder, before `serve`. Gives its name as a model.

        A file that fits the window is one leased artifact, and its file name also asks it as it is
        after any edit. Anything else is a collection.
        """
        kernel, session = self.kernel, self.settings.session
        subject = find_subject(kernel, sources=[source], progress=progress, **self._wishes)
        progress("Loading the runtime")
        self.host.load(subject.recipe.profile, subject.recipe.model)
        with lease_subject(kernel, subject, [], session=self._run.id, progress=progress) as (
            leased,
            collection,
        ):
            if not leased:
                self._own_collections.add(name := collection.name if collection else "")
                return name
            artifact_id = leased.lease.artifact_id
            if artifact_id not in (offer.name for offer in self.offered()):  # an operator's stands
                lease = internalize.Lease(kernel, artifact_id, session=session)
                self._leases[artifact_id] = self._held.enter_context(lease)
        self._files.setdefault(PurePath(source).name, (os.path.abspath(source), artifact_id))
        progress("Loading the model")
        self.host.prepare(artifact_id, session=session)
        return artifact_id

    def serve(self, on_ready: Callable[[], object] = lambda: None) -> None:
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
            write_record(self._announcement, self.address)
            on_ready()
            self._http.run([self._listener])
        finally:
            self.stop()
            upkeep.join()

    def stop(self) -> None:
        """Make `serve` return. Any thread may call it."""
        self._stopping.set()
        self.worker.stop()
        if self._http:
            self._http.should_exit = True

    @staticmethod
    async def read_body(request: Any, shape: type[T]) -> T:
        """A request's JSON as a record, within the server's limit. For other plugins' routes."""
        return await read_body(request, shape)

    def status(self) -> Status:
        """The status of the server's own run, with the window of its last answer."""
        return self._run.status(now=self.kernel.now(), ctx_limit=self._window)

    def offered(self) -> list[Offer]:
        """The artifacts that are leased to the server's session, and then the collections."""
        self.renew_leases()
        leased = internalize.list_artifacts(self.kernel, session=self.settings.session)
        artifacts = (a for a in leased if a.state == "present")
        return [
            *(
                Offer(a.artifact_id, PurePath(a.source_path or "").name, a.created_at)
                for a in artifacts
            ),
            *(Offer(c.name, c.name, None) for c in self._collections()),
        ]

    def generate(
        self,
        name: str,
        messages: Sequence[Message],
        options: Options,
        *,
        session: str | None = None,
        model: str | None = None,
    ) -> Generator[str | Ending, None, None]:
        """Answer from an artifact or a collection. Only the worker's thread may call it."""
        self.renew_leases()
        if session or name.startswith("int_"):
            session = session or self.settings.session
            stream = self.host.generate(name, messages, options, session=session, model=model)
        else:
            stream = self.host.generate_from(self._subject(name), messages, options)
        with closing(stream):
            for item in stream:
                if isinstance(item, Ending) and (item.tokens_reused or item.tokens_computed):
                    self._window = item.window
                    self._run.observe(item.tokens_reused + item.tokens_computed)
                yield item

    def renew_leases(self) -> None:
        """Renew the leases that this server took, as they fall due."""
        with self._renewing:
            for artifact_id, lease in list(self._leases.items()):
                with suppress(inward.InwardError, OSError):  # its next request says what is wrong
                    if not lease.renew():
                        del self._leases[artifact_id]

    def _collections(self) -> list[Collection]:
        found = list_collections(self.kernel)
        return [c for c in found if not c.automatic or c.name in self._own_collections]

    def _subject(self, name: str) -> Subject:
        if name in self._files and self._files[name][1] in (offer.name for offer in self.offered()):
            return find_subject(self.kernel, sources=self._files[name][:1], **self._wishes)
        for collection in self._collections():
            if collection.name == name:
                has_its_own = (
                    collection.model or collection.profile
                ) and name not in self._own_collections
                return find_subject(
                    self.kernel, collection=name, **{} if has_its_own else self._wishes
                )
        raise internalize.NotAttachedError(
            f"There is no model {name!r:.80}.", recovery="See /v1/models."
        )

    def _keep_up(self) -> None:
        while not self._stopping.wait(_UPKEEP_SECONDS):
            if self._http and self._http.should_exit:  # a signal came
                self.stop()
            self.renew_leases()
            if not self.worker.requests:
                self.worker.post(self.host.unload_idle)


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
