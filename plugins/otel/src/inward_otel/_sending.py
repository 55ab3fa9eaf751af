"""Sends exports as they are, with the headers and certificates that the variables name.

The SDK's exporters take only its own spans, so they cannot pass on another program's export.
"""

import ssl
from functools import cache
from http.client import HTTPException
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit
from urllib.request import Request, urlopen

from opentelemetry.util.re import parse_env_headers

from inward_otel._endpoint import Endpoint, variable

_GRPC_METHOD = "/opentelemetry.proto.collector.trace.v1.TraceService/Export"
_CERTIFICATES = "CERTIFICATE", "CLIENT_KEY", "CLIENT_CERTIFICATE"


def send(endpoint: Endpoint, export: bytes, *, seconds: float) -> None:
    """Raises `OSError` if the endpoint did not take it."""
    headers = dict(parse_env_headers(variable("HEADERS") or "", liberal=True))
    try:
        (_by_grpc if endpoint.is_grpc else _by_http)(endpoint.url, export, headers, seconds)
    except (ValueError, HTTPException) as error:
        raise OSError(str(error)) from error


def _by_http(url: str, export: bytes, headers: dict[str, str], seconds: float) -> None:
    if (scheme := urlsplit(url).scheme) not in ("http", "https"):
        raise ValueError("its address must start with http:// or https://")
    request = Request(url, export, headers | {"Content-Type": "application/x-protobuf"})  # noqa: S310
    with urlopen(request, timeout=seconds, context=_tls() if scheme == "https" else None):  # noqa: S310
        pass


@cache
def _tls() -> ssl.SSLContext:
    authority, key, certificate = map(variable, _CERTIFICATES)
    context = ssl.create_default_context(cafile=authority)
    if certificate:
        context.load_cert_chain(certificate, key)
    return context


def _by_grpc(url: str, export: bytes, headers: dict[str, str], seconds: float) -> None:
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
            method(export, seconds, metadata=tuple(headers.items()))
    except grpc.RpcError as error:
        raise OSError(error.details()) from error
