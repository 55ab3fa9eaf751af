"""The built-in assistant: a durable conversation with a local model, paced by its operator."""

from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING

from attrs import field, frozen

import inward

if TYPE_CHECKING:
    from inward_assistant._assistant import Assistant
    from inward_assistant._definition import Definition
    from inward_assistant._engine import Catalog, Engine
    from inward_assistant._rounds import Rounds, parked_sessions, run_id_of

__all__ = [
    "Assistant",
    "AssistantEngine",
    "Catalog",
    "Definition",
    "Engine",
    "Rounds",
    "parked_sessions",
    "run_id_of",
]
_MODULES = "_definition", "_rounds", "_engine", "_assistant"
__getattr__ = inward.lazy_exports(__all__, *(f"{__name__}.{name}" for name in _MODULES))

_COMMANDS = {
    "describe": "how a client drives a session, and what is routed",
    "document": "the document that defines the shipped assistant, or another version",
    "install": "load and route the shipped version, unless the catalog has one",
    "deploy": "load and route an edited copy of the document",
    "route": "send new sessions to a version",
    "versions": "what the catalog has",
    "start": "begin a session",
    "continue": "send a session a message, or end it",
    "status": "where a session stands",
    "list": "the sessions",
    "worker": "do the sessions' work",
}


@frozen
class AssistantEngine(inward.Declaration):
    """Supplies the catalog, durability and the queue. `open` must not connect yet."""

    kind = "assistant-engine"

    open: Callable[[inward.Kernel], "Engine"] = field(converter=inward.deferred)

    def try_out(self, context: inward.Context) -> str:
        """Open it, for `inward plugins check`."""
        from inward_assistant._engine import Engine

        engine = self.open(context.kernel)
        wanted = [name for name in vars(Engine) if not name.startswith("_")]
        if missing := [name for name in wanted if not hasattr(engine, name)]:
            raise TypeError(f"its engine lacks {', '.join(missing)}")
        return "opens, and has every method"


class _Hooks:
    @staticmethod
    @inward.hookspec(AssistantEngine)
    def inward_assistant_engines(context: inward.Context) -> Iterable[AssistantEngine]:
        """Yield engines, for `--engine` and the `[assistant]` table."""
        raise NotImplementedError


@inward.hookimpl
def inward_hookspecs() -> Iterator[object]:
    yield _Hooks


@inward.hookimpl
def inward_assistant_engines() -> Iterator[AssistantEngine]:
    yield AssistantEngine("embedded", f"{__name__}._embedded:EmbeddedEngine", order=10)


@inward.hookimpl
def inward_commands() -> Iterator[inward.Command]:
    yield inward.Command(
        "assistant",
        description="conversations that last, on one machine or many",
        order=9,
        section="asking",
    )
    yield inward.Command(
        "assistant chat",
        f"{__name__}._chat:run",
        configure=f"{__name__}._arguments:configure_chat",
        description="talk about a folder; the whole thing in one command",
        order=0,
        piped="text",
    )
    yield from inward.subcommands(
        "assistant",
        f"{__name__}._commands",
        _COMMANDS,
        arguments=f"{__name__}._arguments",
        order=1,
        plain=["document"],
    )


@inward.hookimpl
def inward_sweepers() -> Iterator[inward.Sweeper]:
    yield inward.Sweeper("overviews", f"{__name__}._rounds:sweep", order=10)


@inward.hookimpl
def inward_health_checks() -> Iterator[inward.HealthCheck]:
    yield inward.HealthCheck("assistant", f"{__name__}._assistant:health", order=15)


@inward.hookimpl(optionalhook=True)
def inward_backlog_sources() -> Iterator[object]:
    from inward_backlog import BacklogSource

    yield BacklogSource("assistant", f"{__name__}._backlog:parked", store="questions", order=20)


@inward.hookimpl(optionalhook=True)
def inward_http_routes() -> Iterator[object]:
    from inward_serve import Route

    routes = {
        "describe": "GET /assistant",
        "document": "GET /assistant/document",
        "start": "POST /assistant/sessions",
        "session": "GET /assistant/sessions/{id}",
        "signal": "POST /assistant/sessions/{id}/signals/{name}",
        "query": "GET /assistant/sessions/{id}/queries/{name}",
    }
    for name, route in routes.items():
        method, path = route.split()
        yield Route(f"assistant-{name}", f"{__name__}._routes:{name}", path=path, method=method)
