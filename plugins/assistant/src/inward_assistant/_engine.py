"""What an engine supplies: the catalog, durability and the queue."""

import threading
from typing import Protocol

from attrs import frozen

from inward_assistant._definition import Definition
from inward_assistant._rounds import Rounds
from inward_assistant.rules import Session


@frozen(kw_only=True)
class Catalog:
    """The content hashes of one workflow type, oldest first, and the one that new sessions get."""

    versions: tuple[str, ...] = ()
    routed: str | None = None


class Engine(Protocol):
    """Each call asks anew, and fails within seconds with an `InwardError` if it cannot."""

    def catalog(self, workflow_type: str) -> Catalog: ...

    def document(self, workflow_type: str, content_hash: str) -> str:
        """The text of a version that the catalog has."""

    def deploy(self, definition: Definition, *, only_if_first: bool = False) -> None:
        """Load and route a version. With `only_if_first`, do nothing if the type has one."""

    def route(self, workflow_type: str, content_hash: str) -> None: ...

    def workers(self, task_queue: str) -> int:
        """How many serve the queue now."""

    def start(self, workflow_type: str, session: Session) -> None: ...

    def signal(self, session_id: str, message: str, *, end: bool) -> Session:
        """Deliver a signal that has been checked, and give the session after it."""

    def session(self, session_id: str) -> Session | None: ...

    def sessions(self, workflow_type: str, limit: int) -> list[Session]:
        """The latest, newest first."""

    def work(
        self, workflow_type: str, rounds: Rounds, stop: threading.Event, *, only: str | None = None
    ) -> None:
        """Serve the queue until `stop` is set. `only` is the session that the caller cares for."""
