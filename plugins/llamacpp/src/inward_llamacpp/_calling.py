"""Calls of tools, as JSON between two tags: the way of Granite, Qwen and SmolLM3.

The model writes freely until it opens a call. A grammar then keeps that to the tools' schemas.
"""

import json
from collections.abc import Callable, Generator, Sequence
from contextlib import closing, suppress
from typing import Any, TypeAlias

from inward.internalize import Options, Tool, ToolCall
from inward_llamacpp._schemas import closed, schema_of_a_call

OPENING, CLOSING = "<tool_call>", "</tool_call>"
TAGS = OPENING, CLOSING, "<tool_response>", "</tool_response>"
_UNFIT = "A call of a tool was dropped: it was cut off, or the engine ignored the tools' schemas."
_GLIMPSE_TOKENS = 6  # enough for the opening, if it is not one token

_Event: TypeAlias = dict[str, Any]
_Events: TypeAlias = Generator[_Event, None, None]


def spelled(text: str, calls: Sequence[ToolCall], defuse: Callable[[str], str]) -> str:
    """A turn as the model writes it, so that its state can be reused."""
    bodies = (f'{{"name": {json.dumps(c.name)}, "arguments": {c.arguments}}}' for c in calls)
    tagged = (f"{OPENING}\n{defuse(body)}\n{CLOSING}" for body in bodies)
    return "\n".join(filter(None, (defuse(text), *tagged)))


class Calling:
    """One turn of a model that has tools.

    `complete` takes what the model has written so far, in `text` and `calls`, and whether it has
    opened another call. Its keywords are the server's.
    """

    def __init__(self, complete: Callable[..., _Events], options: Options, limit: int) -> None:
        self._complete, self._options, self._left = complete, options, limit
        self._counts: dict[str, int] = {}
        self._text = ""
        self.calls: list[ToolCall] = []
        self.warnings: tuple[str, ...] = ()

    def events(self) -> _Events:
        """Those of the text, with the counts of the whole turn."""
        options = self._options
        if options.must_call:
            is_opened = True
        elif options.schema is None:
            is_opened = yield from self._up_to_a_call(is_shown=True)
        else:
            is_opened = yield from self._up_to_a_call(is_shown=False)
            if not is_opened:
                yield from self._step(is_shown=True, json_schema=closed(options.schema))
        while is_opened and (yield from self._call()) and not options.one_call:
            is_opened = yield from self._up_to_a_call(is_shown=False)

    def _up_to_a_call(self, *, is_shown: bool) -> Generator[_Event, None, bool]:
        """Says whether one was opened. Text that is not shown is only glimpsed."""
        most = None if is_shown else _GLIMPSE_TOKENS
        text, end = yield from self._step(
            is_shown=is_shown, most=most, stop=[OPENING], preserved_tokens=[OPENING]
        )
        self._text += text.strip() if is_shown else ""
        return end == "word"

    def _call(self) -> Generator[_Event, None, bool]:
        """Says whether a new one was made. A small model may repeat a call without end."""
        schema = schema_of_a_call(self._options.tools or ())
        body, _ = yield from self._step(is_shown=False, is_opened=True, json_schema=schema)
        if not (call := _call_in(body, self._options.tools or ())):
            self.warnings = (_UNFIT,)
            return False
        if is_new := all((c.name, c.arguments) != (call.name, call.arguments) for c in self.calls):
            self.calls.append(call)
        return is_new

    def _step(
        self, *, is_shown: bool, is_opened: bool = False, most: int | None = None, **form: Any
    ) -> Generator[_Event, None, tuple[str, str | None]]:
        """Gives the text, and why it ended."""
        if self._left <= 0:
            return "", None
        text, earlier = "", self._counts.get("predicted_n", 0)
        room = min(most or self._left, self._left)
        steps = self._complete(self._text, self.calls, is_opened, n_predict=room, **form)
        with closing(steps):
            for event in steps:
                text += event["content"]
                if timings := event.get("timings"):
                    self._counts = dict(self._counts if earlier else timings)
                    self._counts["predicted_n"] = earlier + timings["predicted_n"]
                is_cut = event.get("stop_type") == "limit" and not most
                yield {
                    "content": event["content"] if is_shown else "",
                    "timings": self._counts,
                    "stop_type": "limit" if is_cut else None,
                }
        self._left -= self._counts["predicted_n"] - earlier
        return text, event.get("stop_type")


def _call_in(body: str, tools: Sequence[Tool]) -> ToolCall | None:
    with suppress(ValueError, LookupError, TypeError):
        made, _ = json.JSONDecoder().raw_decode(body.lstrip())
        if made["name"] in (tool.name for tool in tools):
            return ToolCall(made["name"], json.dumps(made["arguments"], ensure_ascii=False))
    return None
