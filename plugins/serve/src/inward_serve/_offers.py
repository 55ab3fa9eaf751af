"""What a server offers under which names, and the leases that it holds for that."""

import os
from collections import Counter
from collections.abc import Mapping
from contextlib import ExitStack
from datetime import datetime
from pathlib import PurePath
from typing import Any, NamedTuple

import inward
from inward import internalize
from inward.documents import Document
from inward_ask import Host, Request, find_subject
from inward_ask.collections import Collection, list_collections
from inward_serve._files import ServedFile


class Offer(NamedTuple):
    """What a client can ask: `name` is its `model`, and `title` is for people."""

    name: str
    title: str
    created_at: datetime | None


class Offers:
    """`choices` are the model, profile and parameters for its sources and for collections' parts.

    What is leased to `session` is on offer. A request's own leases go to `run_id`.
    """

    def __init__(
        self,
        kernel: inward.Kernel,
        host: Host,
        *,
        session: str,
        run_id: str,
        choices: Mapping[str, Any],
    ) -> None:
        self._kernel, self._host, self._choices = kernel, host, choices
        self._session, self._run_id = session, run_id
        self._held = ExitStack()
        self._files: list[ServedFile] = []
        self.collected: dict[str, Request] = {}  # the sources that are collections

    def close(self) -> None:
        """Give back the leases."""
        self._held.close()

    def add_source(self, source: str | os.PathLike[str], progress: inward.Progress) -> str:
        """See `Server.add_source`."""
        kernel, path = self._kernel, os.path.abspath(os.path.expanduser(source))
        subject = find_subject(kernel, source=source, progress=progress, **self._choices)
        if not os.path.lexists(path):  # an address, whose copy is served
            what = subject.what
            path = str(what.paths[0] if isinstance(what, Collection) else getattr(what, "path", ""))
        if known := next((file for file in self._files if file.path == path), None):
            return known.artifact_id
        progress("Loading the runtime")
        self._host.load(subject.recipe.profile, subject.recipe.model)
        with self._host.lease(subject, session=self._run_id, progress=progress) as found:
            leased, collection = found
            if not leased or not isinstance(subject.what, Document):
                name = collection.name if collection else ""
                self.collected[name] = self._about(path)
                return name
            artifact_id, lease = leased.lease.artifact_id, None
            if artifact_id not in self._leased():  # an operator's stands
                lease = internalize.Lease(kernel, artifact_id, session=self._session)
                self._held.enter_context(lease)
        self._files.append(ServedFile(kernel, path, subject.what.hash, artifact_id, lease))
        progress("Loading the model")
        self._host.prepare(artifact_id, session=self._session)
        return artifact_id

    def offered(self) -> list[Offer]:
        """The leased artifacts, the files that have changed since theirs, and the collections."""
        for file in self._files:
            file.renew()
        artifacts, names = self._leased(), []
        for name, file in self._named_files().items():
            if file.was_edited and self._is_on_offer(file):
                artifacts.pop(file.artifact_id, None)
                names.append(name)
            elif offer := artifacts.get(file.artifact_id):
                artifacts[file.artifact_id] = offer._replace(title=name)
        names += sorted(self._collection_names())
        return [*artifacts.values(), *(Offer(name, name, None) for name in names)]

    def lasting_names(self) -> list[str]:
        """The names to save in a client. A file's own outlasts its artifact's id."""
        files = self._named_files()
        return [offer.title if offer.title in files else offer.name for offer in self.offered()]

    def request_for(self, name: str) -> Request:
        """What a name stands for, as a request without messages.

        The server's own sources go by their paths, so that no other process can change them.
        """
        if (file := self._named_files().get(name)) and self._is_on_offer(file):
            return self._about(file.path)
        if name in self.collected:
            return self.collected[name]
        for collection in self._published():
            if collection.name == name:
                choices = {} if collection.model or collection.profile else self._choices
                return Request((), collection=name, session=self._run_id, **choices)
        if name.startswith("int_"):
            for file in self._files:
                if file.artifact_id == name:
                    file.renew()
            return Request((), artifact_id=name, session=self._session, is_leased=True)
        twins = [own for own in self._named_files() if own.endswith(f"/{name}")]
        raise internalize.NotAttachedError(
            f"There is no model {name!r:.80}.",
            recovery=f"Name one of {', '.join(twins)}." if twins else "See /v1/models.",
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

    def _collection_names(self) -> set[str]:
        return {*self.collected, *(collection.name for collection in self._published())}

    def _named_files(self) -> dict[str, ServedFile]:
        """Each goes by as much of the end of its path as tells it from all else on offer."""
        taken = self._collection_names() if self._files else set()
        endings = {file.path: _endings_of(file.path) for file in self._files}
        counts = Counter(ending for own in endings.values() for ending in own)
        return {
            next(e for e in endings[file.path] if counts[e] == 1 and e not in taken): file
            for file in self._files
        }

    def _about(self, path: str) -> Request:
        return Request((), sources=path, session=self._run_id, **self._choices)


def _endings_of(path: str) -> list[str]:
    """The file's name, then that with its folder, and so on to the whole path."""
    parts = PurePath(path).parts
    return [PurePath(*parts[start:]).as_posix() for start in reversed(range(len(parts)))]
