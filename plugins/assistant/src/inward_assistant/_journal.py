"""What a worker tells its operator: a line for each event, and their counts for Prometheus."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, get_args

from prometheus_client import CollectorRegistry, Counter, generate_latest

import inward
from inward.conditions import as_prometheus
from inward_assistant._rounds import Happening


class Journal:
    def __init__(self, kernel: inward.Kernel, write: Callable[[str], object]) -> None:
        self._kernel, self._write, self._registry = kernel, write, CollectorRegistry()
        self._events = Counter(
            "inward_worker_events", "What the worker did", ["kind"], registry=self._registry
        )
        for kind in get_args(Happening):
            self._events.labels(kind)

    def add(self, kind: Happening, session_id: str, detail: str) -> None:
        self._events.labels(kind).inc()
        self._write(f"{self._kernel.now():%FT%TZ} {kind} {session_id}: {detail}")

    def metrics(self) -> bytes:
        return as_prometheus(self._kernel).encode() + generate_latest(self._registry)

    @contextmanager
    def serving(self, host: str, port: int) -> Iterator[str]:
        """Gives the address of the metrics. They hold no session's text, and need no token."""
        try:
            server = ThreadingHTTPServer((host, port), partial(_Handler, self))
        except OSError as error:
            raise inward.InwardError(
                f"Cannot listen on {host} at port {port}: {error}",
                recovery="Choose another --metrics-port or --metrics-host.",
                code="E_LISTEN",
            ) from None
        with server:
            threading.Thread(target=server.serve_forever, daemon=True).start()
            try:
                yield f"http://{host}:{server.server_port}/metrics"
            finally:
                server.shutdown()


class _Handler(BaseHTTPRequestHandler):
    timeout = 10

    def __init__(self, journal: Journal, *connection: Any) -> None:
        self._journal = journal
        super().__init__(*connection)

    def do_GET(self) -> None:
        if self.path.partition("?")[0] != "/metrics":
            self.send_error(404)
            return
        body = self._journal.metrics()
        self.send_response(200)
        self.send_header("Content-Type", "text/plain; version=0.0.4")
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_details: object) -> None:
        """A scrape is no event."""
