"""Hands a question to the home's running server. It sends ids and text, and no path."""

import json
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from functools import partial
from typing import Any

import inward
from inward import internalize
from inward.internalize import Message, Options
from inward.storage import from_data, to_data
from inward_ask import Ending, Generate
from inward_serve._presence import RELAY_PATH, Address, find_running

_CONNECT_SECONDS = 5
# The server is full or lacks a plugin, but this process may well be able to answer.
_OWN_TROUBLES = ("E_BUSY", "E_STOPPING", "E_UNKNOWN_PROFILE", "E_NO_RUNTIME", "E_UNKNOWN_MODEL")
# So that a caller can catch the same errors with a server as without.
_KINDS: dict[str, type[inward.InwardError]] = {
    kind.code: kind
    for kind in (
        inward.UsageError,
        internalize.ContextLengthError,
        internalize.LeaseExpiredError,
        internalize.ModelError,
        internalize.NotAttachedError,
        internalize.NotPermittedError,
        internalize.ProfileError,
    )
}


def connect(context: inward.Context) -> Generate | None:
    address = find_running(context.home)
    return partial(_generate, address) if address else None


def _generate(
    address: Address,
    artifact_id: str,
    messages: Sequence[Message],
    options: Options,
    *,
    session: str,
    model: str | None = None,
) -> Generator[str | Ending, None, None]:
    body = {"artifact_id": artifact_id, "session": session, "model_id": model}
    for event in _events(address, to_data(body | {"messages": list(messages), "options": options})):
        if "text" in event:
            yield event["text"]
        elif "ending" in event:
            yield from_data(event["ending"], Ending)
            return
        elif event["code"] in _OWN_TROUBLES:
            raise ConnectionRefusedError(event["message"])
        else:
            kind = _KINDS.get(event["code"], inward.InwardError)
            raise kind(event["message"], recovery=event["recovery"], code=event["code"])
    raise ConnectionResetError("the server stopped")


def _events(address: Address, body: object) -> Iterator[Any]:
    from http.client import HTTPConnection, HTTPException

    try:
        with closing(
            HTTPConnection(address.host, address.port, timeout=_CONNECT_SECONDS)
        ) as connection:
            headers = {"Authorization": f"Bearer {address.secret}"}
            connection.request("POST", RELAY_PATH, json.dumps(body).encode(), headers)
            socket, response = connection.sock, connection.getresponse()
            if response.status != 200:
                raise ConnectionRefusedError(response.reason)
            socket.settimeout(None)  # it is alive; our turn may take a while
            yield from map(json.loads, response)
    except (OSError, HTTPException, ValueError) as error:
        raise ConnectionError(f"the server at port {address.port} failed: {error}") from error
