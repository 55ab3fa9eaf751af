"""Turns a document and a conversation into token ids, in which nobody's text is a control token."""

import re
import secrets
from collections.abc import Sequence
from functools import cache, partial
from typing import Any

from inward.internalize import Message
from inward.internalize.prompting import frame
from inward_llamacpp._server import Server

# Nobody can write these, and a template passes them through.
_DOCUMENT, _BREAK = (f"{name}{secrets.token_hex(12)}" for name in ("document", "break"))


def count(server: Server, text: str) -> int:
    """How many tokens plain text takes."""
    return len(_tokenize(server, text, parse_special=False))


class Prompter:
    """Builds the prompts of one document with the model's own chat template.

    `head` is what the template puts before the document. It is kept from the build, since a
    template that tells today's date would otherwise spoil the saved state overnight.
    """

    def __init__(self, server: Server, document: str, head: str | None = None) -> None:
        self._server = server
        self._document = cache(partial(self._defuse, document))  # a huge one is refused first
        self.head = self._render([Message("user", "?")])[0] if head is None else head

    def prompt(self, messages: Sequence[Message]) -> list[int]:
        """The whole prompt."""
        first, *others = f"{self.head}{self._document()}{self._render(messages)[1]}".split(_BREAK)
        tokens = _tokenize(self._server, first, add_special=True)
        return tokens + [token for part in others for token in _tokenize(self._server, part)]

    def _render(self, messages: Sequence[Message]) -> tuple[str, str]:
        turns = [t | {"content": self._defuse(t["content"])} for t in frame(_DOCUMENT, messages)]
        body = {"messages": turns, "chat_template_kwargs": {"enable_thinking": False}}
        head, rest = self._server.call("/apply-template", body)["prompt"].split(_DOCUMENT)
        return head, rest

    def _defuse(self, text: str) -> str:
        """Put a break inside each control token's spelling. No token is made across a break."""
        plain = set(_tokenize(self._server, text, parse_special=False))
        parsed = _tokenize(self._server, text, with_pieces=True)
        suspects = {
            t["piece"] for t in parsed if t["id"] not in plain and isinstance(t["piece"], str)
        }
        controls = [
            piece
            for piece in suspects
            if _tokenize(self._server, piece) != _tokenize(self._server, piece, parse_special=False)
        ]
        if not controls:
            return text
        starts = "|".join(map(re.escape, controls))
        return re.sub(f"(?={starts}).", lambda match: match[0] + _BREAK, text, flags=re.DOTALL)


def _tokenize(server: Server, text: str, **options: bool) -> list[Any]:
    tokens: list[Any] = server.call("/tokenize", {"content": text, **options})["tokens"]
    return tokens
