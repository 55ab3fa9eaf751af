"""A server on loopback causes what a real store cannot be made to."""

import threading
import time
from contextlib import contextmanager
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from inward_share._store import Store, Stored, StoreError
from support.s3 import s3_table

pytestmark = pytest.mark.slow

CONTENT = bytes(range(256)) * 4096
STORED = Stored("a" * 64, "b" * 64, len(CONTENT), datetime(2031, 1, 1, tzinfo=UTC))


@contextmanager
def store_with(node, respond):
    class Handler(BaseHTTPRequestHandler):
        do_GET = respond  # noqa: N815

        def begin(self, status, length, **headers):
            self.send_response(status)
            for name, value in {"Content-Length": length, "ETag": '"1"', **headers}.items():
                self.send_header(name, value)
            self.send_header("Last-Modified", "Wed, 01 Jan 2031 00:00:00 GMT")
            self.end_headers()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield Store(node(**s3_table(server.server_port), timeout_seconds=3).kernel)
        finally:
            server.shutdown()


def test_a_slow_download_that_is_cut_late_goes_on(node):
    def respond(request):
        if wanted := request.headers["Range"]:
            start = int(wanted.removeprefix("bytes=").partition("-")[0])
            span = f"bytes {start}-{len(CONTENT) - 1}/{len(CONTENT)}"
            request.begin(206, len(CONTENT) - start, **{"Content-Range": span})
            request.wfile.write(CONTENT[start:])
            return
        request.begin(200, len(CONTENT))
        for start in range(0, 12 << 16, 1 << 16):
            request.wfile.write(CONTENT[start : start + (1 << 16)])
            time.sleep(0.3)

    with store_with(node, respond) as store:
        assert store.open(STORED).read() == CONTENT


def test_a_busy_store_is_given_time(node):
    arrivals = []

    def respond(request):
        arrivals.append(time.monotonic())
        content = CONTENT * (arrivals[-1] - arrivals[0] > 0.9)
        request.begin(200 if content else 503, len(content))
        request.wfile.write(content)

    with store_with(node, respond) as store:
        assert store.open(STORED).read() == CONTENT


def test_a_refusal_keeps_its_code(node):
    def respond(request):
        body = b'<?xml version="1.0"?>\n<Error><Code>InvalidAccessKeyId</Code></Error>'
        request.begin(403, len(body))
        request.wfile.write(body)

    with store_with(node, respond) as store, pytest.raises(StoreError, match="InvalidAccessKeyId"):
        store.open(STORED)
