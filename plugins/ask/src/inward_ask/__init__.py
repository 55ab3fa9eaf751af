"""Ask a local model about a document that it reads only once."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import inward
from inward_ask._declarations import (
    Answerer,
    Check,
    Hooks,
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
    from inward_ask._events import Ending, Generate, Reply, Text, Verdict, gather
    from inward_ask._host import Host
    from inward_ask._leasing import lease_subject
    from inward_ask._options import add_recipe_options
    from inward_ask._pipeline.evidence import Brief, Evidence
    from inward_ask._pipeline.lease import Leased
    from inward_ask._request import Request
    from inward_ask._subjects import Subject, find_subject

__all__ = [
    "Answer",
    "Answerer",
    "Brief",
    "Check",
    "Ending",
    "Evidence",
    "Generate",
    "Host",
    "Leased",
    "Recipe",
    "Reply",
    "Request",
    "Reranker",
    "Responder",
    "Retriever",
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
_MODULES = "_request _events _options _asking _choosing _subjects _pipeline.evidence _leasing _host"
_MODULES += " _checks.agreement"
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
def inward_sweepers() -> Iterator[inward.Sweeper]:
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


@inward.hookimpl
def inward_commands() -> Iterator[inward.Command]:
    yield inward.Command(
        "ask",
        f"{__name__}._command:run",
        configure=f"{__name__}._command:configure",
        description="ask a local model about a document",
        order=5,
        piped="text",
    )
    yield inward.Command(
        "search",
        f"{__name__}._search_command:run",
        configure=f"{__name__}._search_command:configure",
        description="find the passages that bear on a question",
        order=5,
    )
    yield inward.Command(
        "read",
        f"{__name__}._read_command:run",
        configure=f"{__name__}._read_command:configure",
        description="print the text that a model would get from a file",
        order=7,
        piped="text",
    )
    yield inward.Command(
        "eval",
        f"{__name__}.evaluation._command:run",
        configure=f"{__name__}.evaluation._command:configure",
        description="measure how many of your questions get a right answer",
        order=9,
    )
    yield inward.Command(
        "models default",
        f"{__name__}._default_command:run",
        configure=f"{__name__}._default_command:configure",
        description="show or set the model that answers unless one is named",
        order=-1,
    )
    yield inward.Command("collections", description="whole books and folders, by name", order=8)
    commands = {
        "add": "give files and folders a name, and index them",
        "list": "the collections in this home",
        "show": "a collection's files, and those that were skipped",
        "index": "finish the search index, such as the vectors",
        "build": "make every part ahead of time",
        "remove": "drop a collection, and leave its files",
    }
    yield from inward.subcommands("collections", f"{__name__}.collections._commands", commands)
