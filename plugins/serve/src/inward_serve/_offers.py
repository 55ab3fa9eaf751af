"""What a server offers under which names, and the leases that it holds for that."""

import os
import threading
from collections.abc import Generator, Mapping, Sequence
from contextlib import ExitStack, closing, suppress
from datetime import datetime
from pathlib import PurePath
from typing import Any, NamedTuple

import inward
from inward import internalize
from inward.internalize import Message, Options
from inward.runs import Run
from inward_ask import Ending, Host, Subject, find_subject, lease_subject
from inward_ask.collections import Collection, list_collections
from inward_serve._settings import Settings


class Offer(NamedTuple):
    """What a client can ask: `name` is its `model`, and `title` is for people."""

    name: str
    title: str
    created_at: datetime | None


class Offers:
    """`wishes` are the model, profile and parameters for its sources and for collections' parts."""

    def __init__(
        self, kernel: inward.Kernel, settings: Settings, run: Run, wishes: Mapping[str, Any]
    ) -> None:
        self.kernel, self.settings, self._run, self._wishes = kernel, settings, run, wishes
        self.host = Host(
            kernel,
            max_adapter_bytes=settings.max_adapter_bytes,
            max_models=settings.max_models,
            idle_seconds=settings.idle_seconds,
        )
        self.window: int | None = None
        """That of the last answer."""
        self._held = ExitStack()
        self._leases: dict[str, internalize.Lease] = {}
        self._files: dict[str, tuple[str, str]] = {}
        self._own_collections: set[str] = set()
        self._renewing = threading.Lock()

    def close(self) -> None:
        """Unload the models, and give back the leases."""
        with self._held, self.host:
            pass

    def add_source(
        self, source: str | os.PathLike[str], *, progress: inward.Progress = inward.no_progress
    ) -> str:
        """See `Server.add_source`."""
        kernel, session = self.kernel, self.settings.session
        subject = find_subject(kernel, source=source, progress=progress, **self._wishes)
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
            stream = self.host.generate_from(
                self._subject(name), messages, options, session=self._run.id
            )
        with closing(stream):
            for item in stream:
                if isinstance(item, Ending) and (item.tokens_reused or item.tokens_computed):
                    self.window = item.window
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
            return find_subject(self.kernel, source=self._files[name][0], **self._wishes)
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
