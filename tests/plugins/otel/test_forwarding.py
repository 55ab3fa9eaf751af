"""An endpoint that does not simply take an export."""

import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse

from inward_otel._endpoint import Endpoint
from inward_otel._forwarding import Forwarder
from support import wait_until

PARTIAL = ExportTraceServiceResponse(partial_success={"rejected_spans": 2, "error_message": "old"})


def forwarded(*replies):
    """When each request came, and what the user is told."""
    arrivals = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            status, headers, body = replies[min(len(arrivals), len(replies) - 1)]
            arrivals.append(time.monotonic())
            self.send_response(status)
            for header in {"Content-Length": len(body), **headers}.items():
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        forwarder = Forwarder(Endpoint(url=f"http://127.0.0.1:{server.server_port}", is_grpc=False))
        forwarder.offer(b"spans")
        wait_until(lambda: forwarder._done_bytes)
        told = forwarder.close()
        server.shutdown()
    return arrivals, told


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        ((302, {"Location": "/login"}, b""), "302"),
        ((400, {}, b""), "400"),
        ((200, {}, PARTIAL.SerializeToString()), "it rejected 2: old"),
    ],
)
def test_what_was_refused_is_told_and_not_sent_again(reply, reason):
    arrivals, told = forwarded(reply)
    assert (len(arrivals), reason in told) == (1, True)


@pytest.mark.slow
def test_retry_after_is_heeded():
    (first, second), told = forwarded((429, {"Retry-After": "1"}, b""), (200, {}, b"{}"))
    assert (second - first >= 1, told) == (True, None)
