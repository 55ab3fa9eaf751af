"""For plugin authors: `inward plugins new` and `inward plugins check`."""

from collections.abc import Iterator

import inward

__all__: list[str] = []


@inward.hookimpl
def inward_commands() -> Iterator[inward.Command]:
    commands = {
        "new": "write a distribution to start from",
        "check": "try an installed plugin against the contracts; exits 1 if it breaks one",
    }
    return inward.subcommands("plugins", f"{__name__}._commands", commands)
