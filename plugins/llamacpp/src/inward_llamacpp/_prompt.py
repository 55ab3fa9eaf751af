"""Turns a document and a conversation into token ids, in which nobody's text is a control token."""

import json
import re
import secrets
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

from attrs import asdict, evolve

from inward import InwardError, UsageError
from inward.internalize import Message, ProfileError, Tool, ToolCall
from inward.prompting import ChatTemplate, plain_prompt, shared_length
from inward_llamacpp._calling import OPENING, TAGS, spelled
from inward_llamacpp._engine import Engine
from inward_llamacpp._tokenizers import Tokenizer

_BREAK = f"break{secrets.token_hex(12)}"  # nobody can write it, and a template passes it through


def count(tokenizer: Tokenizer, text: str) -> int:
    """How many tokens plain text takes."""
    return sum(len(tokenizer.encode(part)) for part in _defuse(tokenizer, text).split(_BREAK))


class Prompter:
    """Builds the prompts of one document with the model's own chat template.

    `head` is what the template puts before the document. It is kept from the build, since a
    template that tells today's date would otherwise spoil the saved state overnight.
    """

    def __init__(self, engine: Engine, document: str, head: str | None = None) -> None:
        self._engine, self._text = engine, document
        self._server_facts = engine.call("/props")
        source = self._server_facts["chat_template"]
        lead = engine.params.get("lead") and self._defuse(engine.params["lead"])
        self._template = ChatTemplate(engine.model.name, source, self._render, lead=lead)
        self.head = self._template.around([Message("user", "?")])[0] if head is None else head

    def prompt(self, messages: Sequence[Message], tools: Sequence[Tool] | None = None) -> list[int]:
        """The whole prompt. What the template says of the tools follows the document."""
        turns = [
            evolve(m, content=spelled(m.content, m.tool_calls or (), self._defuse), tool_calls=None)
            for m in messages
        ]
        template = self._template
        if tools:
            turns.append(Message("system", self._tools_prompt(tools)))
            template = self._template_with_tools
        rest = template.around(turns)[1] + template.ending
        return self._encode(f"{self.head}{self._document}{rest}", is_start=True)

    def turn_so_far(self, text: str, calls: Sequence[ToolCall], is_opened: bool) -> list[int]:
        """What the model has written, to go on from."""
        parts = spelled(text, calls, self._defuse), f"{OPENING}\n" if is_opened else ""
        return self._encode("\n".join(filter(None, parts)))

    @cached_property
    def calls_tools(self) -> bool:
        """Whether the template asks for calls in the one form that is understood here."""
        with suppress(UsageError):
            told = self._tools_prompt([Tool("a")])
            return OPENING in told and '"arguments"' in told
        return False

    @cached_property
    def _template_with_tools(self) -> ChatTemplate:
        """The usual lead would tell the model to keep to the document."""
        source = self._server_facts["chat_template"]
        return ChatTemplate(self._engine.model.name, source, self._render, lead="")

    def _tools_prompt(self, tools: Sequence[Tool]) -> str:
        """What the template adds to its system turn, where no saved state could lead."""
        turns = [{"role": "system", "content": _BREAK}, {"role": "user", "content": "?"}]
        functions = json.loads(self._defuse(json.dumps([asdict(tool) for tool in tools])))
        try:
            bare = self._render(turns)
            full = self._render(turns, [{"type": "function", "function": f} for f in functions])
        except ProfileError:
            raise
        except InwardError as error:
            raise UsageError(error.message, recovery="Correct the tools' schemas.") from error
        start = shared_length(bare, full)
        end = len(full) - shared_length(bare[start:][::-1], full[start:][::-1])
        return full[start:end].replace(self._server_facts["eos_token"], "").strip()

    def _defuse(self, text: str) -> str:
        return _defuse(self._engine.tokenizer, text)

    def _encode(self, text: str, *, is_start: bool = False) -> list[int]:
        tokenizer, (first, *others) = self._engine.tokenizer, text.split(_BREAK)
        tokens = tokenizer.encode(first, is_start=is_start)
        return tokens + [token for part in others for token in tokenizer.encode(part)]

    @cached_property
    def _document(self) -> str:
        """Not before it is needed, since a huge one is refused first."""
        return self._defuse(self._text)

    def _render(self, turns: list[dict[str, Any]], tools: list[Any] | None = None) -> str:
        template = self._engine.params.get("template")
        if template == "plain":
            is_added = self._engine.model.format == "gguf"  # by the server's tokenizer
            return ("" if is_added else self._server_facts["bos_token"]) + plain_prompt(turns)
        if template == "chatml":
            said = (f"<|im_start|>{t['role']}\n{t['content']}<|im_end|>\n" for t in turns)
            return f"{''.join(said)}<|im_start|>assistant\n"
        body = {"messages": turns, "chat_template_kwargs": {"enable_thinking": False}}
        offered = {"tools": tools} if tools else {}
        return str(self._engine.call("/apply-template", body | offered)["prompt"])


def _defuse(tokenizer: Tokenizer, text: str) -> str:
    """Put a break inside each control token's spelling. No token is made across a break."""
    # Tokenizers take a tool's tags for plain words, yet with them a text could forge a result.
    if not (controls := tokenizer.controls_in(text) + [tag for tag in TAGS if tag in text]):
        return text
    starts = "|".join(map(re.escape, controls))
    return re.sub(f"(?={starts}).", lambda match: match[0] + _BREAK, text, flags=re.DOTALL)
