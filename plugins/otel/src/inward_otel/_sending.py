"""Sends exports as they are, with the headers and certificates that the variables name.

The SDK's exporters take only its own spans, so they cannot pass on another program's export.
"""

import ssl
import time
from contextlib import suppress
from email.utils import parsedate_to_datetime
from functools import cache
from http.client import HTTPException
from pathlib import Path
from typing import Any
from urllib.error import HTTPError
from urllib.parse import urlsplit
from urllib.request import HTTPRedirectHandler, HTTPSHandler, Request, build_opener

from google.protobuf.message import DecodeError
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse
from opentelemetry.util.re import parse_env_headers

from inward_otel._endpoint import Endpoint, variable

_GRPC_METHOD = "/opentelemetry.proto.collector.trace.v1.TraceService/Export"
_CERTIFICATES = "CERTIFICATE", "CLIENT_KEY", "CLIENT_CERTIFICATE"
_MAX_REPLY_BYTES = 1 << 16
_PASSING = 429, 502, 503, 504
_PASSING_IN_GRPC = "CANCELLED DEADLINE_EXCEEDED ABORTED OUT_OF_RANGE UNAVAILABLE DATA_LOSS"


class NotTakenError(OSError):
    """The endpoint has answered. OTLP says whether it `may_retry`, and perhaps `after` how long."""

    def __init__(self, why: str, *, may_retry: bool = False, after: float | None = None) -> None:
        super().__init__(why)
        self.may_retry, self.after = may_retry, after


class _NoRedirects(HTTPRedirectHandler):
    """urllib would follow with a GET that has no spans, and call that a success."""

    def redirect_request(self, *_request: object, **_options: object) -> None:
        return None


def send(endpoint: Endpoint, export: bytes, *, seconds: float) -> None:
    """Raises `OSError` if the endpoint did not take all of it."""
    headers = dict(parse_env_headers(variable("HEADERS") or "", liberal=True))
    try:
        reply = (_by_grpc if endpoint.is_grpc else _by_http)(endpoint.url, export, headers, seconds)
    except ValueError as error:
        raise NotTakenError(str(error)) from error
    except HTTPException as error:
        raise OSError(str(error)) from error
    with suppress(DecodeError):  # some endpoints answer in JSON
        partial = ExportTraceServiceResponse.FromString(reply).partial_success
        if partial.rejected_spans:
            raise NotTakenError(
                f"it rejected {partial.rejected_spans}: {partial.error_message:.200}"
            )


def _by_http(url: str, export: bytes, headers: dict[str, str], seconds: float) -> bytes:
    if (scheme := urlsplit(url).scheme) not in ("http", "https"):
        raise ValueError("its address must start with http:// or https://")
    request = Request(url, export, headers | {"Content-Type": "application/x-protobuf"})  # noqa: S310
    opener = build_opener(_NoRedirects, HTTPSHandler(context=_tls() if scheme == "https" else None))
    try:
        with opener.open(request, timeout=seconds) as response:
            return bytes(response.read(_MAX_REPLY_BYTES))
    except HTTPError as error:
        with error:
            after = _seconds_until(error.headers.get("Retry-After", ""))
        raise NotTakenError(str(error), may_retry=error.code in _PASSING, after=after) from None


def _seconds_until(retry_after: str) -> float | None:
    with suppress(ValueError):
        if retry_after.isdecimal():
            return float(retry_after)
        return max(0, parsedate_to_datetime(retry_after).timestamp() - time.time())
    return None


@cache
def _tls() -> ssl.SSLContext:
    authority, key, certificate = map(variable, _CERTIFICATES)
    context = ssl.create_default_context(cafile=authority)
    if certificate:
        context.load_cert_chain(certificate, key)
    return context


def _by_grpc(url: str, export: bytes, headers: dict[str, str], seconds: float) -> bytes:
    import grpc

    scheme, _, rest = url.rpartition("://")
    target = rest.partition("/")[0]
    if scheme == "http" or (not scheme and (variable("INSECURE") or "").lower() == "true"):
        channel = grpc.insecure_channel(target)
    else:
        files = (Path(name).read_bytes() if name else None for name in map(variable, _CERTIFICATES))
        channel = grpc.secure_channel(target, grpc.ssl_channel_credentials(*files))
    try:
        with channel:
            method: Any = channel.unary_unary(_GRPC_METHOD)
            return bytes(method(export, seconds, metadata=tuple(headers.items())))
    except grpc.RpcError as error:
        may_retry = error.code().name in _PASSING_IN_GRPC.split()
        raise NotTakenError(str(error.details()), may_retry=may_retry) from error
