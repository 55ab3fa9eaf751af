"""What a call used, from the response of a model's API or an agent's framework."""

import json
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from inward._errors import UsageError

MAX_TOKENS = 10**12
_MAX_UNSIZED_CALLS = 10_000


class Usage(NamedTuple):
    """The counts of one call."""

    prompt: int | None = None
    cached: int | None = None
    output: int | None = None


class Report(NamedTuple):
    """What a response tells. A `snapshot` tells of the latest call, however often it is sent."""

    calls: list[Usage]
    model: str | None = None
    window: int | None = None
    is_snapshot: bool = False

    @property
    def largest_prompt(self) -> int | None:
        return max((call.prompt for call in self.calls if call.prompt is not None), default=None)


class _Dialect(NamedTuple):
    """The first key of `prompt` marks the dialect, and the others add to it."""

    prompt: tuple[str, ...]
    output: str


_DIALECTS = (
    _Dialect(("prompt_tokens",), "completion_tokens"),
    _Dialect(
        ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens"), "output_tokens"
    ),
    _Dialect(("prompt_eval_count",), "eval_count"),
    _Dialect(("tokens_evaluated",), "tokens_predicted"),
    _Dialect(("prompt_n", "cache_n"), "predicted_n"),
)
_CACHED = "cached_tokens", "cache_read_input_tokens", "cache_read", "cache_read_tokens", "cache_n"
_DETAILS = "prompt_tokens_details", "input_tokens_details", "input_token_details", "timings"
_WRAPPERS = (
    *("usage", "message", "response", "timings"),
    *("kwargs", "data", "usage_metadata", "response_metadata", "token_usage"),  # LangChain's
)


def prompt_tokens(response: object) -> int:
    """The tokens of the whole prompt, cached ones included. Of several requests, the largest.

    `response` is a count; or a response or its usage, as JSON, a mapping or a client's object; or
    the text of a whole stream. Raises `UsageError` if it does not give the size of one prompt.
    """
    if (count := read_usage(response).largest_prompt) is None:
        raise UsageError(
            "That gives the size of no single prompt.",
            recovery="Give the usage of one request, and not the totals of several.",
        )
    return count


def read_usage(response: object) -> Report:
    """Raises `UsageError` if the response has no counts at all."""
    if isinstance(response, str | bytes):
        parts = _parse(response.encode(errors="replace") if isinstance(response, str) else response)
    elif isinstance(response, list):
        parts = response
    elif _fields(response) is not None:
        parts = [response]
    else:
        return Report([Usage(_checked(response))])
    found = [inner for part in parts for inner in _unwrapped(part)]
    for fields in found:
        if report := _status_line(fields) or _several_requests(fields):
            return report
    if not (usages := [usage for fields in found if (usage := _usage(fields))]):
        raise UsageError(
            "That holds no count of prompt tokens.",
            recovery="Give a whole response of OpenAI, Anthropic, Ollama, llama-server or "
            "LangChain as JSON. OpenAI's streams have one only with stream_options.include_usage.",
        )
    # A stream may repeat a count or a part of it, and Anthropic's ends with the output alone.
    outputs = [usage.output for usage in usages] + [_optional(f, "output_tokens") for f in found]
    prompt, cached, _ = zip(*usages, strict=True)
    names = (fields.get(key) for fields in found for key in ("model", "model_name"))
    return Report(
        [Usage(_largest(prompt), _largest(cached), _largest(outputs))],
        model=next((name for name in names if isinstance(name, str)), None),
    )


def _parse(content: bytes) -> list[Any]:
    with suppress(ValueError, RecursionError):
        whole = json.loads(content)
        return whole if isinstance(whole, list) else [whole]
    events = []
    for line in content.decode(json.detect_encoding(content), "replace").split("\n"):
        with suppress(ValueError, RecursionError):
            events.append(json.loads(line.removeprefix("data:")))
    return events


def _fields(value: object) -> Mapping[str, Any] | None:
    if isinstance(value, Mapping):
        return value
    if hasattr(value, "model_dump"):
        return dict(value.model_dump())
    names = getattr(value, "__dataclass_fields__", None)
    return None if names is None else {name: getattr(value, name, None) for name in names}


def _unwrapped(part: object, depth: int = 3) -> Iterator[Mapping[str, Any]]:
    if fields := _fields(part):
        yield fields
        for wrapper in _WRAPPERS if depth else ():
            yield from _unwrapped(fields.get(wrapper), depth - 1)


def _usage(fields: Mapping[str, Any]) -> Usage | None:
    for prompt, output in _DIALECTS:
        if fields.get(prompt[0]) is not None:
            total = sum(_checked(fields[key]) for key in prompt if fields.get(key) is not None)
            places = [fields, *(_fields(fields.get(key)) or {} for key in _DETAILS)]
            cached = _largest(_optional(place, key) for place in places for key in _CACHED)
            return Usage(_checked(total), cached, _optional(fields, output))
    return None


def _several_requests(fields: Mapping[str, Any]) -> Report | None:
    """An agent's totals are no prompt. The OpenAI Agents SDK also lists each request."""
    count = _optional(fields, "requests") or _optional(fields, "num_turns") or 0
    if count < 2:
        return None
    entries = fields.get("request_usage_entries")
    each = (
        [_usage(_fields(e) or {}) or Usage() for e in entries] if isinstance(entries, list) else []
    )
    return Report(each or [Usage()] * min(count, _MAX_UNSIZED_CALLS))


def _status_line(fields: Mapping[str, Any]) -> Report | None:
    """What Claude Code gives a status line. Its `current_usage` is null before the first call."""
    if not (context := _fields(fields.get("context_window"))):
        return None
    usage = _usage(_fields(context.get("current_usage")) or {})
    model = (_fields(fields.get("model")) or {}).get("id")
    return Report(
        [usage] if usage else [],
        model=model if isinstance(model, str) else None,
        window=_optional(context, "context_window_size") or None,
        is_snapshot=True,
    )


def _largest(counts: Iterable[int | None]) -> int | None:
    return max((count for count in counts if count is not None), default=None)


def _optional(fields: Mapping[str, Any], key: str) -> int | None:
    count = fields.get(key)
    return count if _is_count(count) else None


def _is_count(value: object) -> bool:
    return type(value) is int and 0 <= value <= MAX_TOKENS


def _checked(count: Any) -> int:
    if not _is_count(count):
        raise UsageError(
            f"{count!r:.40} is not a count of tokens.",
            recovery=f"Give a whole number from 0 to {MAX_TOKENS:,}.",
        )
    return int(count)
