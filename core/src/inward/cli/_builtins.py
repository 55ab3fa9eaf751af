"""Core's own commands and checks, declared through the same hooks as any plugin's."""

import sys
from collections.abc import Iterator
from functools import partial
from typing import Any

from inward._declarations import Command, HealthCheck, deferred
from inward._hookspecs import hookimpl
from inward._lazy import subcommands
from inward._loader import Candidate, Plugin
from inward._values import Context

VERSION = "0.1.2"
CORE = Candidate(Plugin("core", "inward-core", VERSION), lambda: sys.modules[__name__])
OVERVIEW = Command(
    "inward",
    "inward.cli.commands.overview:run",
    description="Ask a local model about your documents, and see what your agent ran under.",
)
SECTIONS = _, AGENTS, PLUGINS, UPKEEP = "asking", "running agents", "plugins", "upkeep"

_MODULES = "inward.cli.commands"


def _command(name: str, description: str, module: str, order: int, **options: Any) -> Command:
    run, configure = (f"{_MODULES}.{module}:{function}" for function in ("run", "configure"))
    return Command(name, run, configure=configure, description=description, order=order, **options)


@hookimpl
def inward_commands(context: Context) -> Iterator[Command]:
    for_agents = partial(_command, section=AGENTS)
    yield for_agents("status", "tell an agent where it stands", "status", 22, piped="text")
    yield for_agents("sense", "read the machine's sensors", "sense", 23, formats=("prometheus",))
    yield for_agents("capabilities", "what this node offers", "capabilities", 24, formats=("nfd",))
    about = "the saved states of documents, and their leases"
    yield Command("internalize", description=about, order=17, section=UPKEEP)
    lifecycle = {
        "create": "turn a document into an artifact",
        "attach": "lease an artifact to a session",
        "detach": "end a lease",
        "inspect": "check an artifact against its source and adapter",
    }
    yield from subcommands("internalize", f"{_MODULES}.internalize", lifecycle)
    upkeep = {
        "list": "the artifacts in this home",
        "validate": "check every artifact and lease; exits 1 on any problem",
        "replay": "build an artifact again and compare the hashes",
        "remove": "delete an artifact that is not leased",
        "gc": "delete what has expired, and then what is least recently used",
        "history": "every attach and detach",
        "schema": "the commands and the JSON Schemas of their results",
    }
    yield from subcommands("internalize", f"{_MODULES}.upkeep", upkeep, order=10)
    yield Command(
        "run",
        f"{_MODULES}.wrap:run",
        configure=partial(deferred(f"{_MODULES}.wrap:configure"), context.kernel),
        description="record a command's calls and conditions",
        order=19,
        section=AGENTS,
        example="-- python agent.py",
        piped="text",
    )
    yield Command(
        "runs", description="recorded runs and their conditions", order=20, section=AGENTS
    )
    runs = {
        "list": "the latest runs",
        "show": "one run: its calls and conditions over time",
        "diff": "two runs side by side",
        "summary": "failed beside successful runs, sensor by sensor",
        "observe": "record a call to a model or a tool",
        "prune": "delete old runs",
    }
    yield from subcommands("runs", f"{_MODULES}.runs", runs)
    yield for_agents("top", "live runs, sensors and servers", "top", 21)
    yield Command(
        "plugins",
        f"{_MODULES}.plugins:run",
        description="what is installed, and what it provides",
        order=30,
        section=PLUGINS,
    )
    show = {"show": "one plugin's declarations and parameters"}
    yield from subcommands("plugins", f"{_MODULES}.showing", show, order=-10)
    managing = {
        "install": "add a plugin or an extra, so that it survives upgrades",
        "uninstall": "remove a plugin",
        "disable": "switch off a plugin, or one of its sensors",
        "enable": "switch it on again",
    }
    yield from subcommands("plugins", f"{_MODULES}.managing", managing, order=-9)
    yield Command(
        "doctor",
        f"{_MODULES}.doctor:run",
        description="what is wrong, and what to do about it",
        order=31,
        section=UPKEEP,
    )
    yield _command(
        "completion",
        "print the script that completes commands in a shell",
        "completion",
        32,
        section=UPKEEP,
        piped="text",
    )


@hookimpl
def inward_health_checks() -> Iterator[HealthCheck]:
    yield HealthCheck("home", "inward.cli._checks:check_home", order=0)
    yield HealthCheck("config", "inward.cli._checks:check_config", order=1)
    yield HealthCheck("artifacts", "inward.cli._checks:check_artifacts", order=2, thorough=True)
    yield HealthCheck("ledger", "inward.cli._checks:check_ledger", order=3, thorough=True)
