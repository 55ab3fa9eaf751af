"""What OpenAI's two kinds of request have in common. Keys that change nothing are ignored."""

from collections.abc import Iterable, Mapping
from typing import Any, Literal

from attrs import field, frozen

import inward
from inward.internalize import Message, Options, Tool

DEFAULT_MAX_TOKENS = 1024  # a small model may never stop by itself
MAX_TOOLS = 128


@frozen
class Form:
    """What the answer is to look like."""

    type: Literal["text", "json_object", "json_schema"] = "text"
    schema: dict[str, Any] = field(factory=dict)


@frozen(kw_only=True)
class Asking:
    """`force`, `only` and `since` are inward's own."""

    model: str
    stream: bool = False
    temperature: float = 0.0
    top_p: float = 1.0
    tool_choice: Any = "auto"
    parallel_tool_calls: bool = True
    force: bool = False
    only: list[str] = field(factory=list)
    since: str | None = None

    def turns(self) -> list[Message]:
        """Raises `UsageError`."""
        messages = list(self._messages())
        roles = [m.role for m in messages if m.role != "system"]
        if "user" not in roles or roles[-1] == "assistant":
            raise wrong("The last message must be the user's, or a tool's result after it")
        return messages

    def options(self) -> Options:
        """Raises `UsageError`."""
        raise NotImplementedError

    def _messages(self) -> Iterable[Message]:
        raise NotImplementedError

    def _options(self, form: Form, tools: list[Tool], **others: Any) -> Options:
        offered = self._chosen(tools)
        try:
            return Options(
                temperature=self.temperature,
                top_p=self.top_p,
                schema=None if form.type == "text" else form.schema or {"type": "object"},
                tools=tuple(offered) or None,
                must_call=self.tool_choice not in ("auto", "none") or None,
                one_call=isinstance(self.tool_choice, dict) or not self.parallel_tool_calls or None,
                **others,
            )
        except ValueError as error:
            raise wrong(str(error)) from None

    def _chosen(self, tools: list[Tool]) -> list[Tool]:
        choice = self.tool_choice
        if len(tools) > MAX_TOOLS:
            raise wrong(f"There are more than {MAX_TOOLS} tools")
        if choice in ("auto", "none"):
            return tools if choice == "auto" else []
        if isinstance(choice, dict) and isinstance(named := choice.get("function", choice), dict):
            tools = [tool for tool in tools if tool.name == named.get("name")]
        elif choice != "required":
            raise wrong("tool_choice must be auto, none, required or a function")
        if not tools:
            raise wrong("tool_choice asks for a tool that is not among the tools")
        return tools


def refuse_unsupported(features: Mapping[str, object]) -> None:
    """Each is named, with whether the request wants it."""
    if wanted := [what for what, is_wanted in features.items() if is_wanted]:
        raise ValueError(f"this server does not support {wanted[0]}")


def message_of(role: str, content: object, **more: Any) -> Message:
    as_role: Any = "system" if role == "developer" else role
    return Message(as_role, _text(content), **more)


def _text(content: object) -> str:
    if isinstance(content, str):
        return content
    parts: list[Any] = content if isinstance(content, list) else [None]
    if not all(isinstance(part, dict) and isinstance(part.get("text"), str) for part in parts):
        raise wrong("A message's content must be text")
    return "\n".join(part["text"] for part in parts)


def wrong(message: str) -> inward.UsageError:
    return inward.UsageError(f"{message}.", recovery="Correct the request.")
