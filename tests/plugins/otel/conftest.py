import os
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, HTTPServer

import grpc
import pytest
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2 as messages
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2_grpc as service


@pytest.fixture(autouse=True)
def _no_endpoint(monkeypatch):
    for name in [name for name in os.environ if name.startswith("OTEL_")]:
        monkeypatch.delenv(name)


class Collector(service.TraceServiceServicer):
    """A user's endpoint. It keeps each span's attributes, with its name and the header `key`."""

    def __init__(self):
        self.spans, self.variables = [], {}

    def take(self, export, key):
        for span in (s for r in export.resource_spans for c in r.scope_spans for s in c.spans):
            values = {a.key: getattr(a.value, a.value.WhichOneof("value")) for a in span.attributes}
            self.spans.append(values | {"name": span.name, "key": key, "span": span})

    def Export(self, request, context):  # noqa: N802
        self.take(request, dict(context.invocation_metadata()).get("key"))
        return messages.ExportTraceServiceResponse()


@pytest.fixture(params=["http/protobuf", "grpc"])
def collector(request):
    found = Collector()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            if self.path == "/v1/traces":
                found.take(messages.ExportTraceServiceRequest.FromString(body), self.headers["key"])
            self.send_response(200)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as http, ThreadPoolExecutor() as pool:
        threading.Thread(target=http.serve_forever, args=(0.01,)).start()
        service.add_TraceServiceServicer_to_server(found, rpc := grpc.server(pool))
        ports = {"grpc": rpc.add_insecure_port("127.0.0.1:0"), "http/protobuf": http.server_port}
        rpc.start()
        found.variables = {
            "OTEL_EXPORTER_OTLP_ENDPOINT": f"http://127.0.0.1:{ports[request.param]}",
            "OTEL_EXPORTER_OTLP_PROTOCOL": request.param,
            "OTEL_EXPORTER_OTLP_HEADERS": "key=open%20sesame",
            "OTEL_METRICS_EXPORTER": "none",
            "OTEL_LOGS_EXPORTER": "none",
        }
        yield found
        rpc.stop(0)
        http.shutdown()
