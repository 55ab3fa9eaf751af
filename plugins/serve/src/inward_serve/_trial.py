"""Tries a route on a server of its own, for `inward plugins check`."""

import json
import re
import threading
from contextlib import closing
from http.client import HTTPConnection

import inward
from inward_serve import Route
from inward_serve._server import Server
from inward_serve._settings import Settings


def route(declared: Route, context: inward.Context) -> str:
    """A refusal will do, but not a failure."""
    path, ready = re.sub(r"\{[^}]*\}", "1", declared.path), threading.Event()
    with Server(context.kernel, settings=Settings(port=0)) as server:
        thread = threading.Thread(target=server.serve, kwargs={"on_ready": ready.set}, daemon=True)
        thread.start()
        try:
            ready.wait(30)
            address = server._address
            with closing(HTTPConnection(address.host, address.port, timeout=30)) as connection:
                body = None if declared.method == "GET" else b"{}"
                headers = {"Authorization": f"Bearer {server.token}"}
                connection.request(declared.method, path, body, headers)
                if (response := connection.getresponse()).status == 500:
                    raise RuntimeError(json.load(response)["error"]["message"])
        finally:
            server.stop()
            thread.join()
    return f"{declared.method} {path} gives {response.status}"
