"""Ask a local model about a document that it reads only once."""

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING, Any

import inward
from inward_ask._declarations import (
    Answerer,
    Check,
    Download,
    Hooks,
    Loader,
    Reranker,
    Responder,
    Retriever,
    own_checks,
    own_responders,
)

if TYPE_CHECKING:
    from inward_ask._asking import Answer, ask
    from inward_ask._checks.agreement import agreement
    from inward_ask._choosing import Recipe, default_profile, lasting_model_name
    from inward_ask._cli.options import add_recipe_options
    from inward_ask._cli.screen import Screen
    from inward_ask._events import Ending, Generate, Reply, Text, Verdict, gather
    from inward_ask._host import Host
    from inward_ask._leasing import lease_subject
    from inward_ask._pipeline.evidence import Brief, Evidence
    from inward_ask._pipeline.lease import Leased
    from inward_ask._request import Request
    from inward_ask._subjects import Subject, find_subject

__all__ = [
    "Answer",
    "Answerer",
    "Brief",
    "Check",
    "Download",
    "Ending",
    "Evidence",
    "Generate",
    "Host",
    "Leased",
    "Loader",
    "Recipe",
    "Reply",
    "Request",
    "Reranker",
    "Responder",
    "Retriever",
    "Screen",
    "Subject",
    "Text",
    "Verdict",
    "add_recipe_options",
    "agreement",
    "ask",
    "default_profile",
    "find_subject",
    "gather",
    "lasting_model_name",
    "lease_subject",
]
# The lightest first: a question that is handed to a server needs only those.
_MODULES = "_request _events _cli.options _asking _cli.screen _choosing _subjects"
_MODULES += " _pipeline.evidence _leasing _host _checks.agreement"
__getattr__ = inward.lazy_exports(__all__, *(f"{__name__}.{name}" for name in _MODULES.split()))


@inward.hookimpl
def inward_hookspecs() -> Iterator[object]:
    yield Hooks


@inward.hookimpl
def inward_internalizer_profiles() -> Iterator[inward.Profile]:
    from inward_ask._endpoint import profile

    yield profile()


@inward.hookimpl
def inward_responders() -> Iterator[Responder]:
    return own_responders()


@inward.hookimpl
def inward_checks() -> Iterator[Check]:
    return own_checks()


@inward.hookimpl
def inward_loaders() -> Iterator[Loader]:
    yield Loader("https", f"{__name__}._fetching.https:load", description="a file on the web")


@inward.hookimpl
def inward_sweepers() -> Iterator[inward.Sweeper]:
    yield inward.Sweeper("last-answer", f"{__name__}._cli.last:sweep", order=10)
    yield inward.Sweeper("fetched", f"{__name__}._fetching.keeping:sweep", order=10)
    module = f"{__name__}.collections._sweeping"
    yield inward.Sweeper(
        "collections",
        f"{module}:sweep",
        holds=f"{module}:holds",
        description="the indexes and parts of files that no collection has",
        order=2000,  # after the sweepers that may take a collection's folder
    )


@inward.hookimpl
def inward_health_checks() -> Iterator[inward.HealthCheck]:
    yield inward.HealthCheck("runtimes", f"{__name__}._choosing:health", order=9)
    catalog = f"{__name__}.collections._catalog"
    yield inward.HealthCheck("collections", f"{catalog}:overview", order=9)
    yield inward.HealthCheck("indexes", f"{catalog}:health", order=9, thorough=True)


def _command(name: str, module: str, description: str, order: int, **more: Any) -> inward.Command:
    run, configure = (f"{__name__}.{module}:{function}" for function in ("run", "configure"))
    return inward.Command(
        name,
        run,
        configure=configure,
        description=description,
        order=order,
        section="asking",
        **more,
    )


@inward.hookimpl
def inward_commands() -> Iterator[inward.Command]:
    plain = partial(_command, piped="text")
    yield plain("chat", "_cli.chat", "talk about your files", 1, example="--source docs/")
    yield plain("ask", "_cli.ask", "ask one question", 2, example='--source a.pdf "QUESTION"')
    yield _command("search", "_cli.search", "find the passages that bear on a question", 3)
    yield plain("open", "_cli.open", "show a source of the last answer", 4)
    yield plain("read", "_cli.read", "print the text that a model would get from a file", 7)
    yield _command("eval", "evaluation._command", "count the right answers to your questions", 9)
    yield _command("models default", "_cli.default", "show or set the default model", -1)
    about = "whole books and folders, by name"
    yield inward.Command("collections", description=about, order=8, section="asking")
    commands = {
        "add": "give files and folders a name, and index them",
        "list": "the collections in this home",
        "show": "a collection's files, and those that were skipped",
        "index": "finish the search index, such as the vectors",
        "build": "make every part ahead of time",
        "remove": "drop a collection, and leave its files",
    }
    yield from inward.subcommands("collections", f"{__name__}.collections._commands", commands)
