"""One machine reads a document, and a whole team asks about it: signed artifacts that travel."""

from collections.abc import Iterator

import inward

__all__: list[str] = []

_COMMANDS = {
    "push": "put artifacts in the store; they hold their documents' text",
    "pull": "fetch what the store has of a file or collection, and build nothing",
    "list": "what is in the store",
    "remove": "delete artifacts from the store",
    "export": "write an artifact or a built collection as one file",
    "import": "take in such a file",
}


@inward.hookimpl
def inward_suppliers() -> Iterator[inward.Supplier]:
    supplier = f"{__name__}._supplier"
    yield inward.Supplier(
        "share",
        f"{supplier}:fetch",
        offer=f"{supplier}:offer",
        check=f"{supplier}:check",
        description="signed artifacts, from the store in [share] and from imports",
    )


@inward.hookimpl
def inward_sweepers() -> Iterator[inward.Sweeper]:
    yield inward.Sweeper("imports", f"{__name__}._imports:sweep", order=10)


@inward.hookimpl
def inward_health_checks() -> Iterator[inward.HealthCheck]:
    yield inward.HealthCheck("share", f"{__name__}._store:health", order=18, thorough=True)


@inward.hookimpl
def inward_commands() -> Iterator[inward.Command]:
    yield inward.Command(
        "share", description="read once, for a whole team", order=16, section="upkeep"
    )
    yield from inward.subcommands("share", f"{__name__}._commands", _COMMANDS)
