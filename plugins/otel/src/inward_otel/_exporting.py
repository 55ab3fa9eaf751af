"""Runs and their calls as spans. Ids follow from the run's, so any process can add a call."""

import hashlib
import os
from collections.abc import Iterator, Mapping
from datetime import datetime
from functools import cache
from typing import Any

from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import ReadableSpan
from opentelemetry.sdk.util.instrumentation import InstrumentationScope
from opentelemetry.trace import (
    Link,
    SpanContext,
    SpanKind,
    Status,
    StatusCode,
    TraceFlags,
    get_current_span,
)
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

import inward
from inward.runs import Call, RunRecord
from inward_otel._endpoint import export_endpoint
from inward_otel._sending import send
from inward_otel._spans import OWN_SCOPE

_SEND_SECONDS = 2.5  # within the observer's time of grace


def export(event: inward.Event, context: inward.Context) -> None:
    """A call that came as a span has been passed on as one, and a parked run is not over."""
    if not (endpoint := export_endpoint(context.kernel)) or not event.run_id:
        return
    if event.kind == "run.call" and event.detail.origin != "traced":
        span = _call_span(event.detail, event.run_id)
    elif event.kind == "run.ended" and event.detail.state != "parked":
        span = _run_span(event.detail, event.at)
    else:
        return
    try:
        send(endpoint, encode_spans([span]).SerializeToString(), seconds=_SEND_SECONDS)
    except OSError as error:
        raise inward.InwardError(
            f"A span did not reach {endpoint.label}: {error}", recovery="", code="E_OTLP"
        ) from error


def _run_span(run: RunRecord, ended_at: datetime) -> ReadableSpan:
    attributes = {
        "inward.run.id": run.id,
        "inward.run.name": run.name,
        "inward.run.state": run.state,
        "inward.run.addr": run.addr,
        "inward.run.parent": run.parent,
        "process.exit.code": run.exit_code,
        **dict(_flattened("inward.conditions", run.conditions)),
    }
    return _span(
        f"run {run.name}",
        attributes,
        (run.started_at, ended_at),
        error=f"exit code {run.exit_code}" if run.exit_code else None,
        context=_context_of(run.id),
        links=[Link(_context_of(run.parent))] if run.parent else [],
    )


def _call_span(call: Call, run_id: str) -> ReadableSpan:
    is_tool = call.kind == "tool"
    operation = "execute_tool" if is_tool else "chat"
    attributes = {
        "inward.run.id": run_id,
        "gen_ai.operation.name": operation,
        "gen_ai.tool.name" if is_tool else "gen_ai.request.model": call.name,
        "gen_ai.usage.input_tokens": call.prompt_tokens,
        "gen_ai.usage.cache_read.input_tokens": call.cached_tokens,
        "gen_ai.usage.output_tokens": call.output_tokens,
        "error.type": call.error,
    }
    run = _context_of(run_id)
    place: dict[str, Any]
    if call.origin == "served":  # in its client's trace or its own: a server's run lasts for months
        client = _client_of(call)
        place = {"context": _new_span(client), "parent": client, "kind": SpanKind.SERVER}
        place["links"] = [Link(run)]
    else:
        kind = SpanKind.INTERNAL if is_tool else SpanKind.CLIENT
        place = {"context": _new_span(run), "parent": run, "kind": kind}
    name = f"{operation} {call.name or ''}".strip()
    return _span(name, attributes, (call.at, call.ended_at), error=call.error, **place)


def _client_of(call: Call) -> SpanContext | None:
    carried = TraceContextTextMapPropagator().extract({"traceparent": call.traceparent or ""})
    found = get_current_span(carried).get_span_context()
    return found if found.is_valid else None


def _new_span(parent: SpanContext | None) -> SpanContext:
    fresh = _context_of(os.urandom(16).hex())
    return SpanContext((parent or fresh).trace_id, fresh.span_id, False, fresh.trace_flags)


def _span(
    name: str,
    attributes: Mapping[str, Any],
    times: tuple[datetime, datetime],
    *,
    error: str | None,
    **place: Any,
) -> ReadableSpan:
    start, end = (round(time.timestamp() * 1e6) * 1000 for time in times)
    return ReadableSpan(
        name,
        resource=_resource(),
        instrumentation_scope=InstrumentationScope(OWN_SCOPE),
        attributes={key: value for key, value in attributes.items() if value is not None},
        status=Status(StatusCode.ERROR, error) if error else Status(),
        start_time=start,
        end_time=end,
        **place,
    )


@cache
def _resource() -> Resource:
    is_named = "service.name=" in os.environ.get("OTEL_RESOURCE_ATTRIBUTES", "")
    name = os.environ.get("OTEL_SERVICE_NAME") or (None if is_named else "inward")
    return Resource.create({"service.name": name} if name else {})


def _context_of(run_id: str) -> SpanContext:
    digest = hashlib.sha256(run_id.encode()).digest()
    trace_id, span_id = int.from_bytes(digest[:16]), int.from_bytes(digest[16:24])
    return SpanContext(trace_id, span_id, False, TraceFlags(TraceFlags.SAMPLED))


def _flattened(key: str, value: object) -> Iterator[tuple[str, object]]:
    if isinstance(value, dict):
        for inner, item in value.items():
            yield from _flattened(f"{key}.{_legible(inner)}", item)
    elif isinstance(value, float | bool) or (isinstance(value, int) and abs(value) < 2**63):
        yield key, value
    elif value is not None:
        yield key, _legible(str(value))


def _legible(text: str) -> str:
    return text.encode(errors="replace").decode()
