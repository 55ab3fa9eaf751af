"""Turns a document and a conversation into token ids, in which nobody's text is a control token."""

import json
import re
import sys
import threading
from collections.abc import Sequence
from datetime import date
from typing import Any

from inward.internalize import Message
from inward.internalize.prompting import frame

_BASE_MODEL_TEMPLATE = (
    "{{ bos_token or '' }}{% for m in messages %}{{ m.content }}"
    "{{ '\\nAnswer:' if m.role == 'user' else '\\n\\n' }}{% endfor %}"
)
_ASKS_THE_DATE = re.compile(r"""strftime_now\(\s*(['"])(.*?)\1\s*\)""")


class Prompter:
    """Builds prompts with a model's own chat template."""

    def __init__(self, tokenizer: Any) -> None:
        self._tokenizer = tokenizer
        tokenizer.model_max_length = sys.maxsize  # we refuse a long prompt; it need not warn
        has_template = bool(tokenizer.chat_template)
        self._template = tokenizer.get_chat_template() if has_template else _BASE_MODEL_TEMPLATE
        self._lock = threading.Lock()  # a tokenizer changes its own settings while it encodes

    def encode(self, text: str) -> list[int]:
        """The tokens of plain text."""
        with self._lock:
            options = {"add_special_tokens": False, "split_special_tokens": True, "verbose": False}
            ids: list[int] = self._tokenizer.encode(text, **options)
        return ids

    def count(self, text: str) -> int:
        """How many tokens plain text takes."""
        return len(self.encode(text))

    def prompt(self, document: str, messages: Sequence[Message], today: date) -> list[int]:
        """The whole prompt. `today` is the day of the build, or a dated template would break it."""
        template = _ASKS_THE_DATE.sub(lambda m: json.dumps(today.strftime(m[2])), self._template)
        with self._lock:
            ids: list[int] = self._tokenizer.apply_chat_template(
                frame(document, messages),
                chat_template=template,
                add_generation_prompt=True,
                sanitize_control_tokens=True,
                enable_thinking=False,
                return_dict=False,
                tokenizer_kwargs={"verbose": False},
            )
        return ids
