"""A Chat Completions request, as messages and options. Keys that change nothing are ignored."""

from typing import Any, Literal

from attrs import field, frozen

import inward
from inward.internalize import Message, Options

DEFAULT_MAX_TOKENS = 1024  # a small model may never stop by itself
MAX_STOPS, MAX_STOP_CHARACTERS = 16, 1000


@frozen
class _Turn:
    role: Literal["system", "developer", "user", "assistant"]
    content: Any = ""


@frozen
class _StreamOptions:
    include_usage: bool = False


@frozen
class _NamedSchema:
    schema: dict[str, Any] = field(factory=dict)


@frozen
class _ResponseFormat:
    type: Literal["text", "json_object", "json_schema"] = "text"
    json_schema: _NamedSchema = _NamedSchema()

    def schema(self) -> dict[str, Any] | None:
        return None if self.type == "text" else self.json_schema.schema or {"type": "object"}


@frozen(kw_only=True)
class ChatRequest:
    model: str
    messages: list[_Turn]
    stream: bool = False
    stream_options: _StreamOptions = _StreamOptions()
    max_tokens: int = DEFAULT_MAX_TOKENS
    max_completion_tokens: int | None = None
    temperature: float = 0.0
    top_p: float = 1.0
    top_k: int = 0
    frequency_penalty: float = 0.0
    presence_penalty: float = 0.0
    seed: int | None = None
    stop: Any = field(factory=list)
    n: int = 1
    logprobs: bool = False
    logit_bias: dict[str, Any] = field(factory=dict)
    response_format: _ResponseFormat = _ResponseFormat()
    tool_choice: Any = "auto"
    # inward's own
    force: bool = False
    only: list[str] = field(factory=list)
    since: str | None = None

    def __attrs_post_init__(self) -> None:
        unsupported = {
            "n other than 1": self.n != 1,
            "logprobs": self.logprobs,
            "logit_bias": self.logit_bias,
            "a forced tool call": self.tool_choice not in ("auto", "none"),
        }
        if wanted := [what for what, is_wanted in unsupported.items() if is_wanted]:
            raise ValueError(f"this server does not support {wanted[0]}")

    def conversation(self) -> list[Message]:
        messages = [
            Message("system" if turn.role == "developer" else turn.role, _text(turn.content))
            for turn in self.messages
        ]
        if [m.role for m in messages if m.role != "system"][-1:] != ["user"]:
            raise _wrong("The last message must be the user's")
        return messages

    def options(self) -> Options:
        stops = [self.stop] if isinstance(self.stop, str) else self.stop
        is_fit = isinstance(stops, list) and len(stops) <= MAX_STOPS
        if not (
            is_fit and all(isinstance(s, str) and len(s) <= MAX_STOP_CHARACTERS for s in stops)
        ):
            raise _wrong(
                f"stop takes up to {MAX_STOPS} strings of {MAX_STOP_CHARACTERS} characters"
            )
        limit = (
            self.max_tokens if self.max_completion_tokens is None else self.max_completion_tokens
        )
        try:
            return Options(
                max_tokens=DEFAULT_MAX_TOKENS if limit == -1 else limit,  # llama.cpp's "no limit"
                temperature=self.temperature,
                top_p=self.top_p,
                top_k=max(self.top_k, 0),
                frequency_penalty=self.frequency_penalty,
                presence_penalty=self.presence_penalty,
                seed=self.seed,
                stop=tuple(stops),
                schema=self.response_format.schema(),
            )
        except ValueError as error:
            raise _wrong(str(error)) from None


def _text(content: object) -> str:
    if isinstance(content, str):
        return content
    parts: list[Any] = content if isinstance(content, list) else [None]
    if not all(isinstance(part, dict) and isinstance(part.get("text"), str) for part in parts):
        raise _wrong("A message's content must be text")
    return "\n".join(part["text"] for part in parts)


def _wrong(message: str) -> inward.UsageError:
    return inward.UsageError(f"{message}.", recovery="Correct the request.")
