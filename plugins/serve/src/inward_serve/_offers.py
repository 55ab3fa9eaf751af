"""What a server offers under which names, and the leases that it holds for that."""

import os
from collections.abc import Generator, Mapping, Sequence
from contextlib import ExitStack
from datetime import datetime
from pathlib import PurePath
from typing import Any, NamedTuple

from attrs import evolve

import inward
from inward import internalize
from inward.documents import Document
from inward.internalize import Message, Options
from inward_ask import Ending, Host, Subject, find_subject
from inward_ask.collections import Collection, list_collections
from inward_ask.retrieval import SearchResult, search
from inward_serve._files import ServedFile


class Offer(NamedTuple):
    """What a client can ask: `name` is its `model`, and `title` is for people."""

    name: str
    title: str
    created_at: datetime | None


class Offers:
    """`wishes` are the model, profile and parameters for its sources and for collections' parts.

    What is leased to `session` is on offer. A request's own leases go to `run_id`.
    """

    def __init__(
        self,
        kernel: inward.Kernel,
        host: Host,
        *,
        session: str,
        run_id: str,
        wishes: Mapping[str, Any],
    ) -> None:
        self._kernel, self._host, self._wishes = kernel, host, wishes
        self._session, self._run_id = session, run_id
        self._held = ExitStack()
        self._files: list[ServedFile] = []
        self._collected: dict[str, str] = {}  # the path of each source that is a collection

    def close(self) -> None:
        """Give back the leases."""
        self._held.close()

    def add_source(self, source: str | os.PathLike[str], progress: inward.Progress) -> str:
        """See `Server.add_source`."""
        kernel, path = self._kernel, os.path.abspath(os.path.expanduser(source))
        subject = find_subject(kernel, source=source, progress=progress, **self._wishes)
        progress("Loading the runtime")
        self._host.load(subject.recipe.profile, subject.recipe.model)
        with self._host.lease(subject, session=self._run_id, progress=progress) as found:
            leased, collection = found
            if not leased or not isinstance(subject.what, Document):
                name = collection.name if collection else ""
                self._collected[name] = path
                return name
            artifact_id, lease = leased.lease.artifact_id, None
            if artifact_id not in self._leased():  # an operator's stands
                lease = internalize.Lease(kernel, artifact_id, session=self._session)
                self._held.enter_context(lease)
        self._files.append(ServedFile(kernel, path, subject.what, artifact_id, lease))
        progress("Loading the model")
        self._host.prepare(artifact_id, session=self._session)
        return artifact_id

    def offered(self) -> list[Offer]:
        """The leased artifacts, the files that have changed since theirs, and the collections."""
        for file in self._files:
            file.renew()
        edited = [file for file in self._files if self._is_on_offer(file) and file.was_edited]
        artifacts = self._leased()
        for file in edited:
            artifacts.pop(file.artifact_id, None)
        names = [
            *(PurePath(file.path).name for file in edited),
            *sorted({*self._collected, *(collection.name for collection in self._published())}),
        ]
        return [*artifacts.values(), *(Offer(name, name, None) for name in dict.fromkeys(names))]

    def generate(
        self,
        name: str,
        messages: Sequence[Message],
        options: Options,
        force: bool,
        progress: inward.Progress,
    ) -> Generator[str | Ending, None, None]:
        """The answer from what is on offer under that name."""
        if subject := self._subject(name):
            return self._host.generate_from(
                evolve(subject, force=True) if force else subject,
                messages,
                options,
                session=self._run_id,
                progress=progress,
            )
        if not name.startswith("int_"):
            raise internalize.NotAttachedError(
                f"There is no model {name!r:.80}.", recovery="See /v1/models."
            )
        for file in self._files:
            if file.artifact_id == name:
                file.renew()
        return self._host.generate(name, messages, options, session=self._session)

    def search(self, name: str, query: str, limit: int, progress: inward.Progress) -> SearchResult:
        """The passages of what is on offer under that name. No language model is needed."""
        file = self._file_named(name)
        if path := file.path if file else self._collected.get(name):
            return search(self._kernel, query, source=path, limit=limit, progress=progress)
        if name in [collection.name for collection in self._published()]:
            return search(self._kernel, query, collection=name, limit=limit, progress=progress)
        raise internalize.NotAttachedError(
            f"There is no collection or served file {name!r:.80}.", recovery="See /v1/models."
        )

    def renew_leases(self) -> None:
        """Renew the leases that this server took, as they fall due."""
        for file in self._files:
            file.renew(is_routine=True)

    def _leased(self) -> dict[str, Offer]:
        return {
            a.artifact_id: Offer(a.artifact_id, PurePath(a.source_path or "").name, a.created_at)
            for a in internalize.list_artifacts(self._kernel, session=self._session)
            if a.state == "present"
        }

    def _is_on_offer(self, file: ServedFile) -> bool:
        """An operator withdraws a file by detaching its artifact."""
        file.renew(is_routine=True)
        return file.lease is not None or file.artifact_id in self._leased()

    def _published(self) -> list[Collection]:
        return [c for c in list_collections(self._kernel) if not c.automatic]

    def _file_named(self, name: str) -> ServedFile | None:
        named = (file for file in self._files if PurePath(file.path).name == name)
        return next(filter(self._is_on_offer, named), None)

    def _subject(self, name: str) -> Subject | None:
        """The server's own sources go by their paths, so that no other process can change them."""
        kernel = self._kernel
        if file := self._file_named(name):
            return find_subject(kernel, source=file.document, **self._wishes)
        if name in self._collected:
            return find_subject(kernel, source=self._collected[name], **self._wishes)
        if name.startswith("int_"):  # no collection has such a name
            return None
        for collection in self._published():
            if collection.name == name:
                wishes = {} if collection.model or collection.profile else self._wishes
                return find_subject(kernel, collection=name, **wishes)
        return None
