"""OTLP over HTTP, as an ASGI application that takes one run's spans."""

import base64
import json
import logging
import time
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from hmac import compare_digest
from typing import Any

from google.protobuf import json_format
from google.protobuf.message import DecodeError
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Route

from inward_otel._spans import spans_of

MAX_EXPORT_BYTES = 16 << 20  # also once it is unpacked
MAX_EXPORT_SPANS = 8192
MAX_SPANS_A_SECOND = 10_000
_LEAST_COST = 10  # in spans, for an export however small
_PROTOBUF, _JSON = "application/x-protobuf", "application/json"

_log = logging.getLogger("inward.otel")


class Receiver:
    """Only a sender that has the `secret` in its path is heard. `take` says if it had room."""

    def __init__(self, secret: str, take: Callable[[ExportTraceServiceRequest], bool]) -> None:
        self._secret, self._take = secret, take
        self._second, self._spent = 0, 0
        self.refusals: set[str] = set()
        route = Route("/{secret}/v1/{signal}", self._receive, methods=["POST"])
        self.app = Starlette(routes=[route])

    def admits(self, secret: str) -> bool:
        return compare_digest(secret.encode(), self._secret.encode())

    def accept(self, body: bytes, media_type: str = _PROTOBUF) -> None:
        """Raises the `HTTPException` that refuses it."""
        with self._noting():
            self._spend(_LEAST_COST)
            export = _parse(body, media_type)
            self._spend(sum(1 for _ in spans_of(export)))
            if not self._take(export):
                raise _try_later("your endpoint is too far behind")

    async def _receive(self, request: Request) -> Response:
        if not self.admits(request.path_params["secret"]):
            raise HTTPException(404)
        media_type = request.headers.get("content-type", "").partition(";")[0].strip().lower()
        if request.path_params["signal"] == "traces":  # metrics and logs have no use here
            with self._noting():
                body = await _read(request)
            self.accept(body, media_type)
        if media_type == _JSON:
            return Response(b"{}", media_type=_JSON)
        return Response(media_type=_PROTOBUF)

    @contextmanager
    def _noting(self) -> Iterator[None]:
        try:
            yield
        except HTTPException as refusal:
            _log.warning("An export was refused: %s", refusal.detail)
            self.refusals.add(refusal.detail)
            raise
        except ClientDisconnect:
            raise HTTPException(400) from None

    def _spend(self, spans: int) -> None:
        if spans > MAX_EXPORT_SPANS:
            raise HTTPException(413, f"it had more than {MAX_EXPORT_SPANS:,} spans")
        if (second := int(time.monotonic())) != self._second:
            self._second, self._spent = second, 0
        if self._spent + spans > MAX_SPANS_A_SECOND:
            raise _try_later(f"more than {MAX_SPANS_A_SECOND:,} spans came in a second")
        self._spent += spans


def _try_later(why: str) -> HTTPException:
    return HTTPException(429, why, headers={"Retry-After": "1"})


async def _read(request: Request) -> bytes:
    encoding = request.headers.get("content-encoding", "identity").lower()
    if encoding not in ("identity", "gzip", "deflate"):
        raise HTTPException(415, "its compression is neither gzip nor deflate")
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        _check_size(body)
    if encoding == "identity":
        return bytes(body)
    try:
        unpacker = zlib.decompressobj(zlib.MAX_WBITS | 32)  # takes the header of either
        unpacked = unpacker.decompress(body, MAX_EXPORT_BYTES + 1)
    except zlib.error:
        raise HTTPException(400, "its compression is damaged") from None
    _check_size(unpacked)
    if not unpacker.eof:
        raise HTTPException(400, "its compression is damaged")
    return unpacked


def _check_size(body: bytes | bytearray) -> None:
    if len(body) > MAX_EXPORT_BYTES:
        raise HTTPException(413, f"it had more than {MAX_EXPORT_BYTES:,} bytes")


def _parse(body: bytes, media_type: str) -> ExportTraceServiceRequest:
    if media_type not in (_PROTOBUF, _JSON):
        raise HTTPException(415, f"it was neither {_PROTOBUF} nor {_JSON}")
    try:
        if media_type == _PROTOBUF:
            return ExportTraceServiceRequest.FromString(body)
        fields = json.loads(body, object_hook=_with_base64_ids)
        if not isinstance(fields, dict):
            raise TypeError("not an object")
        return json_format.ParseDict(
            fields, ExportTraceServiceRequest(), ignore_unknown_fields=True
        )
    except (DecodeError, json_format.Error, ValueError, TypeError, RecursionError):
        raise HTTPException(400, "it was not an OTLP export of traces") from None


def _with_base64_ids(fields: dict[str, Any]) -> dict[str, Any]:
    """OTLP writes ids in hex, where protobuf's own JSON has base64."""
    for key in ("traceId", "spanId", "parentSpanId"):
        if fields.get(key):
            fields[key] = base64.b64encode(bytes.fromhex(fields[key])).decode()
    return fields
