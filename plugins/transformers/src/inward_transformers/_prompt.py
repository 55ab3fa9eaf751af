"""Turns a document and a conversation into token ids, in which nobody's text is a control token."""

import json
import re
import threading
from collections.abc import Sequence
from datetime import date
from typing import Any

from inward.internalize import Message

# The document opens the first user turn: some templates have no system role, and some move it to
# the last turn, where it could not be a saved prefix.
# Of the wordings that were tried on XQuAD, small models answered best to this one.
OPENING = "Document:\n{document}\n\n"
LEAD_IN = "According to the document: "

_BASE_MODEL_TEMPLATE = (
    "{{ bos_token or '' }}{% for m in messages %}{{ m.content }}"
    "{{ '\\nAnswer:' if m.role == 'user' else '\\n\\n' }}{% endfor %}"
)
_ASKS_THE_DATE = re.compile(r"""strftime_now\(\s*(['"])(.*?)\1\s*\)""")
_PROBE_QUESTIONS = ("What", "1", " a", "\nb", "?", "<")


class Prompter:
    """Builds prompts with a model's own chat template."""

    def __init__(self, tokenizer: Any) -> None:
        self._tokenizer = tokenizer
        has_template = bool(tokenizer.chat_template)
        self._template = tokenizer.get_chat_template() if has_template else _BASE_MODEL_TEMPLATE
        self._lock = threading.Lock()  # a tokenizer changes its own settings while it encodes

    def count(self, text: str) -> int:
        """How many tokens plain text takes."""
        with self._lock:
            options = {"add_special_tokens": False, "split_special_tokens": True, "verbose": False}
            return len(self._tokenizer.encode(text, **options))

    def prompt(self, document: str, messages: Sequence[Message], today: date) -> list[int]:
        """The whole prompt. `today` is the day of the build, or a dated template would break it."""
        instructions = "".join(f"{m.content}\n\n" for m in messages if m.role == "system")
        turns = [{"role": m.role, "content": m.content} for m in messages if m.role != "system"]
        if not turns or turns[0]["role"] != "user":
            turns.insert(0, {"role": "user", "content": ""})
        opening = f"{OPENING.format(document=document)}{instructions}{LEAD_IN}"
        turns[0]["content"] = opening + turns[0]["content"]
        template = _ASKS_THE_DATE.sub(lambda m: json.dumps(today.strftime(m[2])), self._template)
        with self._lock:
            ids: list[int] = self._tokenizer.apply_chat_template(
                turns,
                chat_template=template,
                add_generation_prompt=True,
                sanitize_control_tokens=True,
                enable_thinking=False,
                return_dict=False,
                tokenizer_kwargs={"verbose": False},
            )
        return ids

    def prefix(self, document: str, today: date) -> list[int]:
        """The tokens that start every prompt, so none that a question could merge with."""
        prompts = [self.prompt(document, [Message("user", q)], today) for q in _PROBE_QUESTIONS]
        return prompts[0][: min(shared_length(prompts[0], other) for other in prompts[1:])]


def shared_length(first: Sequence[int], second: Sequence[int]) -> int:
    """How many tokens two sequences have in common at their start."""
    differences = (i for i, (a, b) in enumerate(zip(first, second, strict=False)) if a != b)
    return next(differences, min(len(first), len(second)))
