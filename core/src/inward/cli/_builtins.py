"""Core's own commands and checks, declared through the same hooks as any plugin's."""

import sys
from collections.abc import Iterator
from typing import Any

from inward._declarations import Command, HealthCheck
from inward._hookspecs import hookimpl
from inward._loader import Candidate, Plugin

VERSION = "0.1.0"
CORE = Candidate(Plugin("core", "inward-core", VERSION), lambda: sys.modules[__name__])
OVERVIEW = Command(
    "inward",
    "inward.cli.commands.overview:run",
    description="Tells an LLM agent, and whoever runs it, the truth about its own situation. "
    "Without a command it draws the overview.",
)


def _command(name: str, description: str, module: str, suffix: str = "", **options: Any) -> Command:
    """The module has `run` and `configure`, with a suffix where it holds several commands."""
    place, suffix = f"inward.cli.commands.{module}", suffix and f"_{suffix}"
    return Command(
        name,
        f"{place}:run{suffix}",
        configure=f"{place}:configure{suffix}" if options.pop("flags", True) else None,
        description=description,
        order=options.pop("order", 10),
        **options,
    )


@hookimpl
def inward_commands() -> Iterator[Command]:
    yield _command("status", "where do I stand?", "status", order=1, piped="text")
    yield _command("sense", "what am I working against?", "sense", order=2)
    yield _command(
        "capabilities", "what can this node do?", "capabilities", order=3, formats=("nfd",)
    )
    yield Command("internalize", description="what have I already read?", order=4)
    lifecycle = {
        "create": "turn a document into an artifact",
        "attach": "lease an artifact to a session",
        "detach": "end a lease",
        "inspect": "check an artifact against its source and adapter",
    }
    for order, (name, description) in enumerate(lifecycle.items()):
        yield _command(f"internalize {name}", description, "internalize", name, order=order)
    upkeep = {
        "list": "the artifacts in this home",
        "validate": "check every artifact and lease; exits 1 on any problem",
        "replay": "build an artifact again and compare the hashes",
        "remove": "delete an artifact that is not leased",
        "gc": "delete what has expired, and then what is least recently used",
        "history": "every attach and detach",
        "schema": "the commands and the JSON Schemas of their results",
    }
    for order, (name, description) in enumerate(upkeep.items(), start=10):
        flags = name in ("replay", "remove", "gc")
        yield _command(f"internalize {name}", description, "upkeep", name, order=order, flags=flags)
    yield _command(
        "run", "run a command, and record its conditions", "wrap", order=19, piped="text"
    )
    yield Command("runs", description="recorded runs and their conditions", order=20)
    runs = {
        "list": "the latest runs",
        "show": "one run",
        "summary": "failed beside successful runs, sensor by sensor",
        "observe": "record the size of a call's prompt",
    }
    for order, (name, description) in enumerate(runs.items()):
        yield _command(f"runs {name}", description, "runs", name, order=order)
    yield _command(
        "plugins", "what is installed, and what it provides", "plugins", order=30, flags=False
    )


@hookimpl
def inward_health_checks() -> Iterator[HealthCheck]:
    yield HealthCheck("home", "inward.cli._checks:check_home", order=0)
    yield HealthCheck("config", "inward.cli._checks:check_config", order=1)
