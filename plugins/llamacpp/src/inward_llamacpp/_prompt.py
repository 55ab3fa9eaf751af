"""Turns a document and a conversation into token ids, in which nobody's text is a control token."""

import re
import secrets
from collections.abc import Sequence
from functools import cached_property
from typing import Any

from attrs import evolve

from inward.internalize import Message
from inward.prompting import ChatTemplate, plain_prompt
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
        lead = engine.params.get("lead") and _defuse(engine.tokenizer, engine.params["lead"])
        self._template = ChatTemplate(engine.model.name, source, self._render, lead=lead)
        self.head = self._template.around([Message("user", "?")])[0] if head is None else head

    def prompt(self, messages: Sequence[Message]) -> list[int]:
        """The whole prompt."""
        tokenizer = self._engine.tokenizer
        defused = [evolve(m, content=_defuse(tokenizer, m.content)) for m in messages]
        rest = self._template.around(defused)[1] + self._template.ending
        first, *others = f"{self.head}{self._document}{rest}".split(_BREAK)
        tokens = tokenizer.encode(first, is_start=True)
        return tokens + [token for part in others for token in tokenizer.encode(part)]

    @cached_property
    def _document(self) -> str:
        """Not before it is needed, since a huge one is refused first."""
        return _defuse(self._engine.tokenizer, self._text)

    def _render(self, turns: list[dict[str, Any]]) -> str:
        template = self._engine.params.get("template")
        if template == "plain":
            is_added = self._engine.model.format == "gguf"  # by the server's tokenizer
            return ("" if is_added else self._server_facts["bos_token"]) + plain_prompt(turns)
        if template == "chatml":
            said = (f"<|im_start|>{t['role']}\n{t['content']}<|im_end|>\n" for t in turns)
            return f"{''.join(said)}<|im_start|>assistant\n"
        body = {"messages": turns, "chat_template_kwargs": {"enable_thinking": False}}
        return str(self._engine.call("/apply-template", body)["prompt"])


def _defuse(tokenizer: Tokenizer, text: str) -> str:
    """Put a break inside each control token's spelling. No token is made across a break."""
    if not (controls := tokenizer.controls_in(text)):
        return text
    starts = "|".join(map(re.escape, controls))
    return re.sub(f"(?={starts}).", lambda match: match[0] + _BREAK, text, flags=re.DOTALL)
