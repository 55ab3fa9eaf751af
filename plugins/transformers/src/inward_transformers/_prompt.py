"""Turns a document and a conversation into token ids, in which nobody's text is a control token."""

import json
import re
import sys
import threading
from collections.abc import Sequence
from datetime import date
from functools import partial
from typing import Any

from inward.internalize import Message
from inward.prompting import ChatTemplate, no_template

_BASE_MODEL_TEMPLATE = (
    "{{ bos_token or '' }}{% for m in messages %}{{ m.content }}"
    "{{ '\\nAnswer:' if m.role == 'user' else '\\n\\n' }}{% endfor %}"
)
_ASKS_THE_DATE = re.compile(r"""strftime_now\(\s*(['"])(.*?)\1\s*\)""")


class Prompter:
    """Builds prompts with a model's own chat template."""

    def __init__(self, tokenizer: Any, model: str) -> None:
        self._tokenizer = tokenizer
        tokenizer.model_max_length = sys.maxsize  # we refuse a long prompt; it need not warn
        has_template = bool(tokenizer.chat_template)
        self.warnings = () if has_template else (no_template(model),)
        self._source = tokenizer.get_chat_template() if has_template else _BASE_MODEL_TEMPLATE
        self._lock = threading.Lock()  # a tokenizer changes its own settings while it encodes
        render = partial(self._apply, source=self._source, tokenize=False)
        self._template = ChatTemplate(model, self._source, render)
        self._ending: list[int] = tokenizer.encode(self._template.ending, add_special_tokens=False)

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
        self._template.around(messages)  # refuses turns for which the document would be left out
        source = _ASKS_THE_DATE.sub(lambda m: json.dumps(today.strftime(m[2])), self._source)
        ids: list[int] = self._apply(
            self._template.turns(document, messages),
            source=source,
            sanitize_control_tokens=True,
            return_dict=False,
            tokenizer_kwargs={"verbose": False},
        )
        return ids + self._ending

    def _apply(self, turns: list[dict[str, Any]], *, source: str, **options: Any) -> Any:
        with self._lock:
            return self._tokenizer.apply_chat_template(
                turns,
                chat_template=source,
                add_generation_prompt=True,
                enable_thinking=False,
                **options,
            )
