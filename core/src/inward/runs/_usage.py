"""The size of a call's prompt, from the response of OpenAI, Anthropic, Ollama or llama-server."""

import json
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from inward._errors import UsageError

MAX_TOKENS = 10**12

# The first key marks the dialect; the others count too where they are given.
_DIALECTS = (
    ("prompt_tokens",),  # Chat Completions, where the cached tokens are among these
    ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens"),
    ("prompt_eval_count",),
    ("tokens_evaluated",),
    ("prompt_n", "cache_n"),
)
_WRAPPERS = ("usage", "message", "response", "timings")


def prompt_tokens(response: object) -> int:
    """The tokens of the whole prompt, cached ones included.

    `response` is a count; or a response or its usage, as JSON, a mapping or a client's object; or
    the text of a whole stream.
    """
    if isinstance(response, str | bytes):
        parts = _parse(response.encode(errors="replace") if isinstance(response, str) else response)
    elif hasattr(response, "model_dump"):
        parts = [response.model_dump()]
    elif isinstance(response, Mapping | list):
        parts = response if isinstance(response, list) else [response]
    else:
        return _checked(response)
    # A stream may repeat the count, or a part of it.
    if counts := [count for part in parts for count in _counts(part)]:
        return _checked(max(counts))
    raise UsageError(
        "That holds no count of prompt tokens.",
        recovery="Give a whole response of OpenAI, Anthropic, Ollama or llama-server as JSON. "
        "OpenAI's streams have one only with stream_options.include_usage.",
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


def _counts(part: object, depth: int = 2) -> Iterator[int]:
    if not isinstance(part, Mapping):
        return
    for keys in _DIALECTS:
        if part.get(keys[0]) is not None:
            yield sum(_checked(part[key]) for key in keys if part.get(key) is not None)
            return
    for wrapper in _WRAPPERS if depth else ():
        yield from _counts(part.get(wrapper), depth - 1)


def _checked(count: object) -> int:
    if type(count) is not int or not 0 <= count <= MAX_TOKENS:
        raise UsageError(
            f"{count!r:.40} is not a count of tokens.",
            recovery=f"Give a whole number from 0 to {MAX_TOKENS:,}.",
        )
    return count
