"""`inward run --otlp`: a receiver on loopback for as long as the command runs."""

import os
import secrets
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from urllib.request import getproxies_environment

import uvicorn
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from starlette.types import ASGIApp

import inward
from inward.runs import Run
from inward_otel._endpoint import find_endpoint, is_switched_off, variable
from inward_otel._forwarding import Forwarder
from inward_otel._receiver import Receiver
from inward_otel._spans import CallFinder

_MAX_CONNECTIONS = 256


@contextmanager
def listening(run: Run, context: inward.Context) -> Iterator[dict[str, str]]:
    kernel, finder = context.kernel, CallFinder(keeps_text=run.keeps_text)
    endpoint = None if is_switched_off() else find_endpoint(kernel)
    forwarder = Forwarder(endpoint) if endpoint else None

    def take(export: ExportTraceServiceRequest) -> bool:
        if calls := finder.calls(export, kernel.now()):
            run.record(*calls)
        return not forwarder or forwarder.offer(export.SerializeToString())

    receiver = Receiver(secret := secrets.token_urlsafe(24), take)
    if endpoint and endpoint.is_grpc and variable("ENDPOINT"):
        from inward_otel._grpc_receiver import SECRET_HEADER, serving_grpc

        with serving_grpc(receiver) as port:
            yield _variables(url := f"http://127.0.0.1:{port}", takes_all=False) | {
                "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT": url,
                "OTEL_EXPORTER_OTLP_TRACES_PROTOCOL": "grpc",
                "OTEL_EXPORTER_OTLP_TRACES_HEADERS": f"{SECRET_HEADER}={secret}",
            }
    else:
        with _serving(receiver.app) as port:
            yield _variables(f"http://127.0.0.1:{port}/{secret}", takes_all=True)
    troubles = [f"An export was refused: {why}." for why in sorted(receiver.refusals)]
    if forwarder and (loss := forwarder.close()):
        troubles.append(loss)
    if troubles:
        raise inward.InwardError(" ".join(troubles), recovery="", code="E_OTLP")


@contextmanager
def _serving(app: ASGIApp) -> Iterator[int]:
    config = uvicorn.Config(
        app,
        log_config=None,
        log_level="critical",
        lifespan="off",
        ws="none",
        limit_concurrency=_MAX_CONNECTIONS,
        timeout_graceful_shutdown=1,
    )
    server = uvicorn.Server(config)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        port = listener.getsockname()[1]
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        try:
            yield port
        finally:
            server.should_exit = True
            thread.join()


def _variables(url: str, *, takes_all: bool) -> dict[str, str]:
    """Only traces are redirected, so that metrics and logs go where the user had sent them.

    If the user sent them nowhere, a receiver that `takes_all` gets them, or they would be retried.
    """
    exporters = os.environ.get("OTEL_TRACES_EXPORTER", "").replace(" ", "").split(",")
    others = [
        name for name in exporters if name not in ("", "none") and not name.startswith("otlp")
    ]
    variables = {
        "OTEL_TRACES_EXPORTER": ",".join(["otlp", *others]),
        "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT": f"{url}/v1/traces",
        "OTEL_EXPORTER_OTLP_TRACES_PROTOCOL": "http/protobuf",
        # By default spans wait five seconds, and `ctx` would lag as long.
        "OTEL_BSP_SCHEDULE_DELAY": os.environ.get("OTEL_BSP_SCHEDULE_DELAY") or "100",
    }
    scopes = "", "METRICS_", "LOGS_"
    if takes_all and not any(
        os.environ.get(f"OTEL_EXPORTER_OTLP_{scope}ENDPOINT") for scope in scopes
    ):
        variables |= {
            "OTEL_EXPORTER_OTLP_ENDPOINT": url,
            "OTEL_EXPORTER_OTLP_PROTOCOL": "http/protobuf",
        }
    # Or a proxy would be asked for our loopback address.
    if any(name.lower() in ("http_proxy", "all_proxy") for name in os.environ):
        spared = getproxies_environment().get("no", "")
        both = spared if spared == "*" else f"{spared},127.0.0.1".lstrip(",")
        variables |= {"no_proxy": both, "NO_PROXY": both}
    return variables
