"""What a server keeps in the home: its token, and while it runs, where it can be reached."""

import json
import os
import secrets
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from attrs import field, frozen

import inward
from inward.storage import (
    DamagedRecordError,
    explaining_os_errors,
    is_locked,
    locked,
    read_record,
    read_small_file,
    write_file,
)
from inward_ask import Request
from inward_serve._doors import doors_folder

MIN_TOKEN_CHARACTERS = 16


@frozen(kw_only=True)
class Address:
    """Where a server listens. `collections` has a request for each folder that it was given."""

    schema_version: int = 1
    host: str
    port: int
    collections: dict[str, Request] = field(factory=dict)

    @property
    def url(self) -> str:
        return f"http://{f'[{self.host}]' if ':' in self.host else self.host}:{self.port}/v1"


def token_path(home: Path) -> Path:
    return home / "serve" / "token"


@explaining_os_errors("keep the server's token")
def read_token(home: Path) -> str:
    """The bearer token, which is made at first use."""
    path, recovery = token_path(home), "Delete the file, and a new token is made."
    with locked(path.with_suffix(".lock")):
        if not os.path.lexists(path):
            write_file(path, f"inward-{secrets.token_urlsafe(32)}\n".encode())
        token = read_small_file(path, recovery=recovery).decode("utf-8-sig", "replace").strip()
    if len(token) < MIN_TOKEN_CHARACTERS or not (token.isascii() and token.isprintable()):
        raise DamagedRecordError(
            f"{path} must hold one line of at least {MIN_TOKEN_CHARACTERS} ASCII characters.",
            recovery=recovery,
        )
    return token


@contextmanager
def claim(home: Path, session: str) -> Iterator[Path]:
    """Be the one server of a session. Gives the path at which to announce an `Address`."""
    path = _folder(home) / f"{session}.json"
    with locked(path.with_suffix(".lock"), wait=False) as is_ours:
        if not is_ours:
            raise inward.InwardError(
                f"A server for the session {session} is running in this home already.",
                recovery="Stop it, or start this one with another --session.",
                code="E_ALREADY_SERVING",
            )
        path.unlink(missing_ok=True)
        try:
            yield path
        finally:
            path.unlink(missing_ok=True)


def served_collections(kernel: inward.Kernel) -> dict[str, Request]:
    """The collections that running servers were given with `--source`, by name.

    Each comes as a request without messages, which has the server's model, profile and parameters.
    """
    return {
        name: asked for found in _running(kernel.home) for name, asked in found.collections.items()
    }


def _running(home: Path) -> Iterator[Address]:
    """A file without its lock is that of a server that was killed."""
    for path in sorted(_folder(home).glob("*.json")):
        with suppress(OSError, inward.InwardError):
            if is_locked(path.with_suffix(".lock")):
                yield read_record(path, Address, recovery="")


def health(context: inward.Context) -> inward.Health | None:
    """Where a server is running, if one is, and how busy it is."""
    if not (address := next(_running(context.home), None)):
        is_resident = any(map(is_locked, doors_folder(context.home).glob("[0-9]*.lock")))
        detail = "resident in the background; `inward serve --stop` ends it"
        return inward.Health("ok", detail) if is_resident else None
    from http.client import HTTPConnection, HTTPException

    try:
        with closing(HTTPConnection(address.host, address.port, timeout=1)) as connection:
            connection.request("GET", "/health")
            state = json.load(connection.getresponse())
    except (OSError, HTTPException, ValueError) as error:
        detail = f"{address.url} does not answer: {error}"
        return inward.Health("warning", detail, recovery="If that lasts, start it again.")
    counts = ", ".join(f"{key} {state[key]}" for key in ("requests", "models", "adapters"))
    return inward.Health("ok", f"{address.url}: {counts}")


def _folder(home: Path) -> Path:
    return home / "serve" / "running"
