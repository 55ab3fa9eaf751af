"""Serves leased artifacts through OpenAI's chat API, from models that stay loaded."""

from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, Any

from attrs import field, frozen
from attrs.validators import matches_re

import inward
from inward_ask import Answerer

if TYPE_CHECKING:
    from inward_serve._presence import served_collections
    from inward_serve._server import Server
    from inward_serve._settings import Settings

__all__ = ["Route", "Server", "Settings", "served_collections"]
_MODULES = "_settings", "_presence", "_server"
__getattr__ = inward.lazy_exports(__all__, *(f"{__name__}.{name}" for name in _MODULES))


@frozen
class Route(inward.Declaration):
    """An HTTP route behind the server's token.

    `handle` gets Starlette's request and the `Server`, and may be async. It gives a response, or
    records to send as JSON.
    """

    kind = "http-route"

    handle: Callable[[Any, "Server"], object] = field(converter=inward.deferred)
    path: str = field(validator=matches_re("/.*"), kw_only=True)
    method: str = field(default="GET", kw_only=True)

    def try_out(self, context: inward.Context) -> str:
        """Send it a request with an empty body, for `inward plugins check`."""
        return str(inward.deferred(f"{__name__}._trial:route")(self, context))


class _Hooks:
    @staticmethod
    @inward.hookspec(Route)
    def inward_http_routes(context: inward.Context) -> Iterable[Route]:
        """Yield routes, for `inward serve`."""
        raise NotImplementedError


@inward.hookimpl
def inward_hookspecs() -> Iterator[object]:
    yield _Hooks


@inward.hookimpl
def inward_http_routes() -> Iterator[Route]:
    for name in ("health", "status", "conditions", "capabilities", "metrics"):
        yield Route(name, f"{__name__}._routes:{name}", path=f"/{name}", order=10)
    yield Route("models", f"{__name__}._routes:models", path="/v1/models", order=10)
    yield Route("model", f"{__name__}._routes:model", path="/v1/models/{name:path}", order=10)
    answering = {
        "chat": ("_completions:chat", "/v1/chat/completions"),
        "responses": ("_responses:responses", "/v1/responses"),
    }
    for name, (handle, path) in answering.items():
        yield Route(name, f"{__name__}.{handle}", path=path, method="POST", order=10)
    yield Route("search", f"{__name__}._routes:search", path="/search", method="POST", order=10)


@inward.hookimpl(optionalhook=True)
def inward_answerers() -> Iterator[Answerer]:
    yield Answerer("serve", None, reach=f"{__name__}._client:reach", order=10)


@inward.hookimpl
def inward_health_checks() -> Iterator[inward.HealthCheck]:
    yield inward.HealthCheck("serve", f"{__name__}._settings:health", order=16)
    yield inward.HealthCheck("server", f"{__name__}._presence:health", order=16, live=True)


@inward.hookimpl
def inward_commands() -> Iterator[inward.Command]:
    yield inward.Command(
        "serve",
        f"{__name__}._command:run",
        configure=f"{__name__}._command:configure",
        description="keep models loaded, and answer chat clients",
        order=6,
        section="asking",
    )
