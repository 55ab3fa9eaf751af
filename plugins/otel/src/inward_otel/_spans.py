"""Which spans are calls, by the GenAI conventions and by OpenInference's."""

from collections import OrderedDict
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from typing import Any, Literal

from attrs import evolve
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.proto.common.v1.common_pb2 import AnyValue
from opentelemetry.proto.trace.v1.trace_pb2 import Span, Status

from inward.runs import Call

OWN_SCOPE = "inward"
"""An inward inside the command has a run of its own, with its own calls."""

_REMEMBERED_SPANS = 20_000
_MAX_TOKENS = 10**12
_MAX_SECONDS = 365 * 86_400
_OPERATION = "gen_ai.operation.name", "llm.request.type", "openinference.span.kind"
_GENERATING = "chat", "text_completion", "generate_content", "completion", "LLM"
_EMBEDDING = "embeddings", "embedding", "EMBEDDING"
_TOOL = "execute_tool", "TOOL"
_NAME = {
    "model": ("gen_ai.response.model", "gen_ai.request.model", "llm.model_name"),
    "tool": ("gen_ai.tool.name", "tool.name"),
}
_COUNTS = {
    "prompt_tokens": (
        "gen_ai.usage.input_tokens",
        "gen_ai.usage.prompt_tokens",
        "llm.token_count.prompt",
    ),
    "cached_tokens": (
        "gen_ai.usage.cache_read.input_tokens",
        "gen_ai.usage.cache_read_input_tokens",
        "gen_ai.usage.details.cache_read_tokens",
        "llm.token_count.prompt_details.cache_read",
    ),
    "output_tokens": (
        "gen_ai.usage.output_tokens",
        "gen_ai.usage.completion_tokens",
        "llm.token_count.completion",
    ),
}
_WRITTEN_TO_CACHE = (
    "gen_ai.usage.cache_creation.input_tokens",
    "gen_ai.usage.cache_creation_input_tokens",
    "llm.token_count.prompt_details.cache_write",
)
_PROMPT = "gen_ai.input.messages", "gen_ai.tool.call.arguments", "gen_ai.prompt", "input.value"
_ANSWER = "gen_ai.output.messages", "gen_ai.tool.call.result", "gen_ai.completion", "output.value"


def spans_of(export: ExportTraceServiceRequest) -> Iterator[Span]:
    for resource in export.resource_spans:
        for scope in resource.scope_spans:
            if scope.scope.name != OWN_SCOPE:
                yield from scope.spans


class CallFinder:
    """Counts a call once, though its span is sent again or a framework's span lies around it."""

    def __init__(self, *, keeps_text: bool) -> None:
        self._keeps_text = keeps_text
        self._counted = OrderedDict[tuple[str, bytes, bytes], None]()
        # A span ends, and so comes, after those inside it. These are the calls that await theirs.
        self._below = OrderedDict[tuple[bytes, bytes], list[str]]()

    def calls(self, export: ExportTraceServiceRequest, now: datetime) -> list[Call]:
        found = []
        for span in sorted(spans_of(export), key=lambda span: span.end_time_unix_nano):
            attributes = {item.key: _plain(item.value) for item in span.attributes}
            kind, inner = _kind_of(attributes), self._below.pop((span.trace_id, span.span_id), [])
            if kind and (kind, span.trace_id, span.span_id) not in self._counted:
                call = self._as_call(span, kind, attributes, now)
                found.append(evolve(call, span=span.span_id.hex(), contains=tuple(inner) or None))
                inner = [span.span_id.hex()]
            self._hand_up(span, inner)
            if kind:
                self._remember(kind, span.trace_id, span.span_id)
            if kind == "model":  # a tool, though, may well call another
                self._remember(kind, span.trace_id, span.parent_span_id)
        return sorted(found, key=lambda call: call.at)

    def _hand_up(self, span: Span, calls: list[str]) -> None:
        if calls and span.span_id and span.parent_span_id:
            self._below.setdefault((span.trace_id, span.parent_span_id), []).extend(calls)
        if len(self._below) > _REMEMBERED_SPANS:
            self._below.popitem(last=False)

    def _remember(self, kind: str, trace_id: bytes, span_id: bytes) -> None:
        if span_id:
            self._counted[kind, trace_id, span_id] = None
        if len(self._counted) > _REMEMBERED_SPANS:
            self._counted.popitem(last=False)

    def _as_call(
        self,
        span: Span,
        kind: Literal["model", "tool"],
        attributes: Mapping[str, Any],
        now: datetime,
    ) -> Call:
        began = span.start_time_unix_nano / 1e9
        seconds = (span.end_time_unix_nano - span.start_time_unix_nano) / 1e9
        # What is embedded is no prompt, and must not move the status line `ctx`.
        has_counts = kind == "model" and _text(attributes, _OPERATION) not in _EMBEDDING
        counts: dict[str, Any] = {name: _count(attributes, keys) for name, keys in _COUNTS.items()}
        if (prompt := counts["prompt_tokens"]) is not None and prompt < (
            counts["cached_tokens"] or 0
        ):
            # Anthropic's way: the input leaves out what was read from the cache or written to it.
            apart = counts["cached_tokens"] + (_count(attributes, _WRITTEN_TO_CACHE) or 0)
            counts["prompt_tokens"] = min(prompt + apart, _MAX_TOKENS)
        return Call(
            at=min(datetime.fromtimestamp(began, UTC), now) if began else now,
            kind=kind,
            name=_text(attributes, _NAME[kind]) or span.name,
            seconds=round(seconds, 6) if began and 0 <= seconds <= _MAX_SECONDS else None,
            error=self._error(span, attributes),
            prompt=_text(attributes, _PROMPT),
            answer=_text(attributes, _ANSWER),
            origin="traced",
            **counts if has_counts else {},
        )

    def _error(self, span: Span, attributes: Mapping[str, Any]) -> str | None:
        """Its message may quote the prompt, so a run that keeps no text has only its type."""
        kind = _text(attributes, ("error.type",))
        if not kind and span.status.code != Status.STATUS_CODE_ERROR:
            return None
        raised = (a for event in span.events for a in event.attributes if a.key == "exception.type")
        kind = kind or next((a.value.string_value for a in raised), None) or "error"
        return (
            f"{kind}: {span.status.message}" if self._keeps_text and span.status.message else kind
        )


def _kind_of(attributes: Mapping[str, Any]) -> Literal["model", "tool"] | None:
    """An agent's span has token counts too, but they are the totals of its calls."""
    if operation := _text(attributes, _OPERATION):
        if operation in _TOOL:
            return "tool"
        return "model" if operation in (*_GENERATING, *_EMBEDDING) else None
    if _text(attributes, _NAME["tool"]):
        return "tool"
    is_agent = _text(attributes, ("gen_ai.agent.name", "agent_name"))
    return "model" if _text(attributes, _NAME["model"]) and not is_agent else None


def _plain(value: AnyValue) -> object:
    field = value.WhichOneof("value")
    return getattr(value, field) if field else None


def _text(attributes: Mapping[str, Any], keys: tuple[str, ...]) -> str | None:
    return next((value for key in keys if isinstance(value := attributes.get(key), str)), None)


def _count(attributes: Mapping[str, Any], keys: tuple[str, ...]) -> int | None:
    values = (attributes[key] for key in keys if key in attributes)
    return next((int(v) for v in values if type(v) in (int, float) and 0 <= v <= _MAX_TOKENS), None)
