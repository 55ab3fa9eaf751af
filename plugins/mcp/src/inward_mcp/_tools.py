"""The tools. Each asks the kernel anew, and none opens a path that it is given."""

import os
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from attrs import evolve, field, frozen
from attrs.validators import ge, le, min_len

import inward
from inward import internalize
from inward.capabilities import advertise
from inward.conditions import as_record, sense
from inward.internalize import Options
from inward.runs import current_situation, new_run_id
from inward.status import Status, call_tool, render, tool_definition
from inward.storage import from_data, to_data
from inward_ask import Host, Request, gather
from inward_ask.collections import list_collections
from inward_ask.retrieval import search, surroundings

T = TypeVar("T")

MAX_ANSWER_TOKENS = 4096

_NO_RUN = "run: none; you are in no run, so the lines above are this process's defaults"
_STATUS = tool_definition("mcp")
_COLLECTION = {"type": "string", "description": "one that `artifacts` lists"}
_NARROWING = {
    "only": {
        "type": "array",
        "items": {"type": "string"},
        "description": "globs for paths inside the collection, such as *.pdf or reports/2023",
    },
    "since": {"type": "string", "description": "only files changed since: 2026-08-01, or 7d"},
}
_PARTS = {"type": "integer", "minimum": 0, "maximum": 10, "default": 1}
_QUESTION_SCHEMA = {
    "type": "object",
    "properties": {
        "artifact_id": {"type": "string", "description": "one that `artifacts` lists as leased"},
        "collection": {"type": "string", "description": "or one of the collections that it lists"},
        "question": {"type": "string", "minLength": 1},
        "max_tokens": {"type": "integer", "minimum": 1, "maximum": MAX_ANSWER_TOKENS},
        "force": {"type": "boolean", "description": "answer even if no passage seems to"},
        **_NARROWING,
    },
    "required": ["question"],
    "additionalProperties": False,
}
_SEARCH_SCHEMA = {
    "type": "object",
    "properties": {
        "collection": _COLLECTION,
        "query": {"type": "string", "minLength": 1, "description": "a question, or some words"},
        "limit": {"type": "integer", "minimum": 1, "maximum": 100, "default": 5},
        **_NARROWING,
    },
    "required": ["collection", "query"],
    "additionalProperties": False,
}
_SURROUNDINGS_SCHEMA = {
    "type": "object",
    "properties": {
        "collection": _COLLECTION,
        "path": {"type": "string", "description": "a passage's"},
        "quote": {"type": "string", "description": "that passage's"},
        "before": _PARTS,
        "after": _PARTS,
    },
    "required": ["collection", "path", "quote"],
    "additionalProperties": False,
}
_DESCRIPTIONS = {
    "conditions": "How the machine stands now: load, memory, pressure, and what waits on its "
    "owner. A key that is missing could not be read.",
    "capabilities": "What this node can offer: processors, memory, storage, runtimes and models.",
    "artifacts": "The documents that a local model has read, and the collections. Each collection "
    "can be searched and asked, and each artifact that is `leased` can be asked.",
}
DEFINITIONS = [
    _STATUS,
    *(_STATUS | {"name": name, "description": text} for name, text in _DESCRIPTIONS.items()),
    _STATUS
    | {
        "name": "ask",
        "description": "Put a question to a local model about a leased artifact or a collection. "
        "`support` says whether the answer is confirmed, unchecked or doubtful.",
        "inputSchema": _QUESTION_SCHEMA,
    },
    _STATUS
    | {
        "name": "search",
        "description": "The passages of a collection that bear on a query, best first and word for "
        "word, each with its file and place. If `found` is false, none seems to answer it.",
        "inputSchema": _SEARCH_SCHEMA,
    },
    _STATUS
    | {
        "name": "surroundings",
        "description": "A passage that `search` or `ask` gave, with the parts before and after it "
        "in its file. To read on, call it again with the last part's quote.",
        "inputSchema": _SURROUNDINGS_SCHEMA,
    },
]


@frozen(kw_only=True)
class _Question:
    artifact_id: str | None = None
    collection: str | None = None
    question: str = field(validator=min_len(1))
    max_tokens: int = field(default=256, validator=[ge(1), le(MAX_ANSWER_TOKENS)])
    force: bool = False
    only: list[str] = field(factory=list)
    since: str | None = None

    def __attrs_post_init__(self) -> None:
        if (self.artifact_id is None) == (self.collection is None):
            raise ValueError("give either artifact_id or collection")


@frozen(kw_only=True)
class _Search:
    collection: str
    query: str
    limit: int = 5
    only: list[str] = field(factory=list)
    since: str | None = None


@frozen(kw_only=True)
class _Surroundings:
    collection: str
    path: str
    quote: str
    before: int = 1
    after: int = 1


@frozen
class _Nothing:
    pass


@frozen
class Standing:
    """The run whose status is given, if there is one, and the kernel of its home."""

    kernel: inward.Kernel
    run_id: str | None

    def status(self) -> Status:
        situation = current_situation(self.kernel, run_id=self.run_id)
        status = render(self.kernel, evolve(situation, now=self.kernel.now()))
        return status if self.run_id else evolve(status, text=f"{status.text}\n{_NO_RUN}")


class Tools:
    """Answers calls from any thread."""

    def __init__(self, kernel: inward.Kernel, host: Host, session: str, standing: Standing) -> None:
        self._standing = standing
        self._kernel, self._host, self._session = kernel, host, session
        self._own_session = new_run_id()  # for a collection's parts; the operator's leases stand

    def call(
        self, name: str, arguments: Mapping[str, Any], is_cancelled: Callable[[], bool]
    ) -> dict[str, Any]:
        """A tool's result as JSON values."""
        readers: dict[str, Callable[[], dict[str, Any]]] = {
            "conditions": lambda: as_record(sense(self._kernel)),
            "capabilities": lambda: {"capabilities": to_data(advertise(self._kernel))},
            "artifacts": self._artifacts,
        }
        if name == _STATUS["name"]:
            return call_tool(name, arguments, self._standing.status)
        if name == "ask":
            return self._ask(_parsed(arguments, _Question), is_cancelled)
        if name == "search":
            return self._search(_parsed(arguments, _Search))
        if name == "surroundings":
            return self._surroundings(_parsed(arguments, _Surroundings))
        if name in readers:
            _parsed(arguments, _Nothing)
            return readers[name]()
        known = ", ".join(definition["name"] for definition in DEFINITIONS)
        raise inward.UsageError(f"There is no tool {name!r:.80}.", recovery=f"Call one of {known}.")

    def unload_idle(self) -> None:
        self._host.unload_idle()

    def _artifacts(self) -> dict[str, Any]:
        rows = internalize.list_artifacts(self._kernel)
        offered = self._collections()
        parts = os.path.join(os.path.realpath(self._kernel.home), "")  # a book has hundreds
        return {
            "artifacts": [
                to_data(row) | {"leased": self._session in row.sessions}
                for row in rows
                if self._session in row.sessions or not str(row.source_path).startswith(parts)
            ],
            "collections": [
                {"name": c.name, "paths": to_data(c.paths)}
                for c in list_collections(self._kernel)
                if c.name in offered
            ],
        }

    def _collections(self) -> dict[str, Request]:
        """Those that were added, and those that a running server was given."""
        kernel = self._kernel
        added = (c.name for c in list_collections(kernel) if not c.automatic)
        offered = {name: Request((), collection=name) for name in added}
        if any(plugin.name == "serve" and plugin.state == "loaded" for plugin in kernel.plugins):
            from inward_serve import served_collections

            offered |= served_collections(kernel)
        return offered

    def _request_for(self, name: str | None) -> Request:
        if offered := self._collections().get(name or ""):
            return offered
        raise inward.UsageError(
            f"There is no collection {name!r:.80}.", recovery="Call `artifacts`."
        )

    def _search(self, given: _Search) -> dict[str, Any]:
        offered = self._request_for(given.collection)
        result = search(
            self._kernel,
            given.query,
            source=offered.sources,
            collection=offered.collection,
            limit=given.limit,
            only=given.only,
            since=given.since,
        )
        return dict(to_data(result))

    def _surroundings(self, given: _Surroundings) -> dict[str, Any]:
        offered = self._request_for(given.collection)
        passages = surroundings(
            self._kernel,
            given.path,
            given.quote,
            source=offered.sources,
            collection=offered.collection,
            before=given.before,
            after=given.after,
        )
        return {"passages": to_data(passages)}

    def _ask(self, given: _Question, is_cancelled: Callable[[], bool]) -> dict[str, Any]:
        if given.artifact_id is None:
            about = evolve(self._request_for(given.collection), session=self._own_session)
        else:
            about = Request(
                (), artifact_id=given.artifact_id, session=self._session, is_leased=True
            )
        options = Options(max_tokens=given.max_tokens, should_stop=is_cancelled)
        request = evolve(
            about,
            messages=given.question,
            options=options,
            force=given.force,
            only=given.only,
            since=given.since,
        )
        text, ending = gather(self._host.answer(request))
        return {"answer": text, **to_data(ending)}


def _parsed(arguments: Mapping[str, Any], shape: type[T]) -> T:
    try:
        return from_data(dict(arguments), shape, forbid_unknown=True)
    except ValueError as error:
        raise inward.UsageError(
            f"The arguments are wrong: {error}", recovery="Follow the tool's input schema."
        ) from None
