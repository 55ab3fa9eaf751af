"""The assistant as a client sees it, on whichever engine."""

import os
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from attrs import field, frozen

import inward
from inward.cli import extra_command
from inward.internalize import NotPermittedError
from inward_ask import default_profile, lasting_model_name
from inward_assistant import AssistantEngine
from inward_assistant._definition import FILENAME, Definition
from inward_assistant._engine import Catalog
from inward_assistant._rounds import Rounds, run_id_of
from inward_assistant.rules import CONTRACT, MAX_PENDING, Session


@frozen
class Settings:
    """The `[assistant]` table. A remote client may name only a folder under an `allowed_roots`."""

    engine: str = "embedded"
    allowed_roots: list[Path] = field(factory=list)


class Assistant:
    """Every call asks the engine anew."""

    def __init__(self, kernel: inward.Kernel, *, engine: str | None = None) -> None:
        self._kernel, self._settings = kernel, kernel.settings("assistant", Settings)
        self.shipped = Definition.shipped()
        self._type = self.shipped.content.workflow_type
        engines = {found.name: found for found in kernel.declared(AssistantEngine)}
        if (name := engine or self._settings.engine) not in engines:
            advice = f" For Temporal: {extra_command('temporal')}" if name == "temporal" else ""
            raise inward.UsageError(
                f"There is no engine {name!r}.",
                recovery=f"Installed: {', '.join(engines)}.{advice}",
            )
        self.engine = engines[name].open(kernel)

    def describe(self) -> dict[str, Any]:
        """The descriptor. It is served even if the engine cannot be asked."""
        shipped, workers = self.shipped, None
        try:
            residency = self._residency(self.catalog())
            with suppress(inward.InwardError):
                workers = self.engine.workers(shipped.content.task_queue)
        except inward.InwardError as error:
            residency = {"state": "unknown", "reason": error.message}
        return {
            "workflow_type": self._type,
            "task_queue": shipped.content.task_queue,
            "content_hash": shipped.content_hash,
            "document_filename": FILENAME,
            "document_bytes": len(shipped.text.encode()),
            "input_schema": shipped.input_schema,
            "signals": [{"name": n, "input_schema": s} for n, s in shipped.signal_schemas.items()],
            "queries": shipped.queries,
            "session": dict(CONTRACT),
            "residency": residency,
            "workers": workers,
        }

    def catalog(self) -> Catalog:
        """The versions of the shipped workflow type."""
        return self.engine.catalog(self._type)

    def install(self) -> dict[str, Any]:
        """Load and route the shipped version, but only as the first: a rollback must stand."""
        own = self.shipped.content_hash
        try:
            before = self.catalog()
            if not before.routed:
                self.engine.deploy(self.shipped, only_if_first=True)
            routed = self.catalog().routed
        except inward.InwardError as error:
            return {
                "outcome": "failed",
                "content_hash": own,
                "reason": f"{error.message} {error.recovery}",
            }
        outcome = (
            "deferred" if routed != own else "already_current" if before.routed else "installed"
        )
        return {"outcome": outcome, "content_hash": own, "routed_hash": routed}

    def route(self, content_hash: str) -> str:
        """Send new sessions to the version whose hash starts so, and give that hash."""
        self.engine.route(self._type, whole := self._whole_hash(content_hash))
        return whole

    def document(self, content_hash: str) -> str:
        """The text of the version whose hash starts so."""
        return self.engine.document(self._type, self._whole_hash(content_hash))

    def prepare(
        self,
        inputs: Mapping[str, Any],
        *,
        content_hash: str | None = None,
        model: str | None = None,
        profile: str | None = None,
        is_remote: bool = False,
    ) -> Session:
        """Check the inputs, and give the state that a session of the routed version begins in."""
        if not (content_hash := content_hash or self.catalog().routed):
            raise inward.InwardError(
                "No version of the assistant is routed, so no session can start.",
                recovery="Run `inward assistant install`.",
                code="E_NOT_ROUTED",
            )
        (definition := self._definition(content_hash)).check_inputs(inputs)
        content, objective = definition.content, inputs.get(CONTRACT["objective_input"], "")
        return Session(
            id=f"ses_{os.urandom(6).hex()}",
            content_hash=content_hash,
            workspace_path=self._folder(inputs.get(CONTRACT["repo_path_input"], ""), is_remote),
            model=lasting_model_name(self._kernel, model) if model else content.model,
            profile=profile or content.profile,
            preferred_profile=default_profile(self._kernel),
            briefing=content.briefing,
            max_rounds=content.max_rounds,
            max_reply_tokens=content.max_reply_tokens,
            pending=(objective,) if objective.strip() else (),
        )

    def start(
        self,
        inputs: Mapping[str, Any],
        *,
        model: str | None = None,
        profile: str | None = None,
        is_remote: bool = False,
    ) -> Session:
        """Begin a session on the routed version, on which it stays."""
        session = self.prepare(inputs, model=model, profile=profile, is_remote=is_remote)
        self.engine.start(self._type, session)
        return session

    def warnings(self, session: Session) -> list[str]:
        """Why a session that is not settled would wait in vain."""
        queue = self.shipped.content.task_queue
        with suppress(inward.InwardError):
            if not session.disposition and not self.engine.workers(queue):
                return [f"No worker serves the queue {queue}. Run `inward assistant worker`."]
        return []

    def signal(self, session_id: str, name: str, fields: Mapping[str, Any]) -> Session:
        """Send a signal, once it is shown to fit its schema and a session that is still open."""
        session = self.session(session_id)
        self._definition(session.content_hash).check_signal(name, fields)
        end = fields.get(CONTRACT["end_field"], False)
        if session.disposition or not (end and session.notice):  # one that is stuck may need two
            session.check_open()
        if name != CONTRACT["continue_signal"]:
            return session  # a version may declare others, but no rule acts on them
        if len(session.pending) >= MAX_PENDING and not end:
            raise inward.InwardError(
                f"{MAX_PENDING} messages are waiting already.",
                recovery="Wait for a reply.",
                code="E_BUSY",
            )
        return self.engine.signal(session_id, fields.get(CONTRACT["message_field"], ""), end=end)

    def query(self, session_id: str, name: str) -> dict[str, object]:
        """Answer a query."""
        if name != (known := CONTRACT["status_query"]):
            raise inward.UsageError(f"There is no query {name!r:.80}.", recovery=f"Ask {known}.")
        return self.session(session_id).status

    def session(self, session_id: str) -> Session:
        """A session's state."""
        if session_id.isprintable() and session_id and (session := self.engine.session(session_id)):
            return session
        raise inward.InwardError(
            f"There is no session {session_id!r:.80}.",
            recovery="See `inward assistant list`, and check --engine and --home.",
            code="E_UNKNOWN_SESSION",
        )

    def sessions(self, *, limit: int = 50) -> list[Session]:
        """The latest sessions, newest first."""
        return self.engine.sessions(self._type, limit)

    def work(self, rounds: Rounds, stop: threading.Event, *, only: str | None = None) -> None:
        """Serve the queue until `stop` is set."""
        self.engine.work(self._type, rounds, stop, only=only)

    def _whole_hash(self, start: str) -> str:
        found = [v for v in self.catalog().versions if v.startswith(start.strip().lower())]
        if len(found) != 1 or not start.strip():
            raise inward.InwardError(
                f"The catalog has {len(found)} versions that start with {start!r:.80}.",
                recovery="Give one hash of those that `inward assistant versions` lists.",
                code="E_UNKNOWN_VERSION",
            )
        return found[0]

    def _definition(self, content_hash: str) -> Definition:
        return Definition.parse(
            self.engine.document(self._type, content_hash), name=f"The version {content_hash}"
        )

    def _residency(self, catalog: Catalog) -> dict[str, Any]:
        if (own := self.shipped.content_hash) == catalog.routed:
            return {"state": "routed"}
        state = "loaded_not_routed" if own in catalog.versions else "not_loaded"
        return {"state": state, "routed_hash": catalog.routed}

    def _folder(self, given: str, is_remote: bool) -> str:
        if not given:
            return ""
        folder = Path(os.path.realpath(os.path.expanduser(given.replace("\0", "\ufffd"))))
        roots = (
            os.path.realpath(self._kernel.home / root.expanduser())
            for root in self._settings.allowed_roots
        )
        if is_remote and not any(map(folder.is_relative_to, roots)):
            raise NotPermittedError(
                f"The repo_path {given!r:.200} is under no folder that the operator has allowed.",
                recovery="The operator can add one to allowed_roots in [assistant] in config.toml.",
            )
        if not os.path.isdir(folder):
            raise inward.UsageError(
                f"There is no folder {folder}.", recovery="Name one, or none for scratch mode."
            )
        return str(folder)


def report(session: Session, warnings: Sequence[str] = ()) -> dict[str, Any]:
    """A session as the commands and the routes print it."""
    return {
        "session_id": session.id,
        **session.status,
        "content_hash": session.content_hash,
        "run_id": run_id_of(session.id),
        "pending": len(session.pending),
        "node": session.node,
        "last_reply": session.last_reply,
        "notice": session.notice,
        "history": session.history,
        "result": session.result,
        "warnings": warnings,
    }


def health(context: inward.Context) -> inward.Health:
    described = Assistant(context.kernel).describe()
    residency, workers = described["residency"], described["workers"]
    if residency["state"] == "unknown":
        return inward.Health(
            "warning",
            f"unknown: {residency['reason']}",
            recovery="Check that its engine can be reached, or choose another in [assistant].",
        )
    routed = residency.get("routed_hash")
    detail = residency["state"] + (f"; {routed[:12]} is routed" if routed else "")
    return inward.Health("ok", detail + (f", {workers} serving" if workers else ""))
