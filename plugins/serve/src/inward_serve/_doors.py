"""A server's private door: a socket that only its owner can reach, for inward's own commands.

A link in the home leads to each. Both sides send lines of JSON. The caller says what it runs with,
and a server that runs with the same says that it is ready, and takes one request.
"""

import json
import os
import re
import socket
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Self

import inward

RESIDENT = "resident"
"""The door of the server in the background. Another server's is named `session-NAME`."""

SILENT_SECONDS = 10.0
"""A server that says nothing for so long is taken for dead. One at work speaks every second."""

# The variables that may change an answer. Others differ from one terminal to the next.
_VARIABLES = re.compile(
    r"(?i)(HOME|PATH|(INWARD|HF|OLLAMA|LLAMA|GGML|CUDA|G?OMP|ORT|OTEL|AWS|AZURE|GOOGLE|SSL|LD)_.*"
    r"|PYTHON.*|XDG_.*_HOME|.*_(KEY|TOKEN|URL|PROXY))"
)
_PLACES = re.compile(r"(PYTHON|LD_LIBRARY_)?PATH|(HF|XDG)_.*(HOME|CACHE)|OLLAMA_MODELS")


def doors_folder(home: Path) -> Path:
    return home / "serve" / "doors"


def setup_of(kernel: inward.Kernel) -> dict[str, str]:
    """What two processes must share for one to answer in the other's place."""
    installed = [plugin for plugin in kernel.plugins if plugin.name != "core"]  # its commands
    plugins = [(plugin.key, plugin.version, plugin.state) for plugin in installed]
    own = tuple(f"{plugin.name.replace('-', '_').upper()}_" for plugin in installed)
    variables = sorted(environment().items())
    theirs = [(name, value) for name, value in variables if name.startswith(own)]
    return {
        "plugins": ascii([inward.__file__, plugins, kernel.disabled, kernel.config, theirs]),
        "variables": ascii([pair for pair in variables if _VARIABLES.fullmatch(pair[0])]),
    }


def environment() -> dict[str, str]:
    """This process's variables, as they mean the same in another folder."""
    return {
        name: _anchored(value) if _PLACES.fullmatch(name) else value
        for name, value in os.environ.items()
        if name not in ("INWARD_HOME", "INWARD_RUN")
    }


def _anchored(places: str) -> str:
    return os.pathsep.join(
        place if place[:1] in ("", "/", "~") else os.path.abspath(place)
        for place in places.split(os.pathsep)
    )


class Line:
    """One connection. Whatever goes wrong with it raises `ConnectionError`."""

    def __init__(self, connection: socket.socket) -> None:
        self._connection, self._incoming = connection, connection.makefile("rb")
        connection.settimeout(SILENT_SECONDS)

    @classmethod
    def to(cls, link: Path) -> Self:
        """Raises `OSError` if nobody is there."""
        path = link.readlink()
        if path.parent.stat().st_uid != os.getuid():  # another user has made the folder anew
            raise ConnectionRefusedError(f"{path} is not ours")
        line = cls(connection := socket.socket(socket.AF_UNIX))
        try:
            connection.connect(os.fspath(path))
        except OSError:
            line.close()
            raise
        return line

    def send(self, **message: object) -> None:
        try:
            self._connection.sendall(json.dumps(message).encode() + b"\n")
        except OSError as error:
            raise ConnectionResetError("the other side has gone") from error

    def receive(self) -> Any:
        try:
            return json.loads(self._incoming.readline())
        except TimeoutError:
            raise ConnectionAbortedError("the server hangs") from None
        except (OSError, ValueError) as error:
            raise ConnectionResetError("the server stopped") from error

    def __iter__(self) -> Iterator[Any]:
        while True:
            yield self.receive()

    def close(self) -> None:
        self._incoming.close()
        self._connection.close()
