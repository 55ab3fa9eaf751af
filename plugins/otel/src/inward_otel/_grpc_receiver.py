"""OTLP over gRPC. A program that was sending so may well be unable to send otherwise."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

import grpc
from starlette.exceptions import HTTPException

from inward_otel._receiver import MAX_EXPORT_BYTES, Receiver

SECRET_HEADER = "inward-run"  # noqa: S105
_SERVICE = "opentelemetry.proto.collector.trace.v1.TraceService"


@contextmanager
def serving_grpc(receiver: Receiver) -> Iterator[int]:
    """Gives its port on loopback."""

    def export(body: bytes, call: grpc.ServicerContext) -> bytes:
        if not receiver.admits(str(dict(call.invocation_metadata()).get(SECRET_HEADER))):
            receiver.refusals.add("it lacked the header of OTEL_EXPORTER_OTLP_TRACES_HEADERS")
            call.abort(grpc.StatusCode.UNAUTHENTICATED, "This is another run's address.")
        try:
            receiver.accept(body)
        except HTTPException as refusal:
            codes, may_retry = grpc.StatusCode, refusal.status_code == 429
            call.abort(codes.UNAVAILABLE if may_retry else codes.INVALID_ARGUMENT, refusal.detail)
        return b""

    methods: Any = {"Export": grpc.unary_unary_rpc_method_handler(export)}
    options = [("grpc.max_receive_message_length", MAX_EXPORT_BYTES), ("grpc.so_reuseport", 0)]
    with ThreadPoolExecutor(1) as one_at_a_time:
        handlers = [grpc.method_handlers_generic_handler(_SERVICE, methods)]
        server = grpc.server(one_at_a_time, handlers, options=options)
        port = server.add_insecure_port("127.0.0.1:0")
        server.start()
        try:
            yield port
        finally:
            server.stop(1).wait()
