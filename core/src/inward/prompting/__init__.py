"""What the profiles that save a model's state have in common: the prompt, and room for it."""

from inward.prompting._chat_templates import ChatTemplate, frame, no_template, plain_prompt
from inward.prompting._room import (
    answer_limit,
    check_room,
    continues,
    document_tokens,
    shared_length,
)

__all__ = [
    "ChatTemplate",
    "answer_limit",
    "check_room",
    "continues",
    "document_tokens",
    "frame",
    "no_template",
    "plain_prompt",
    "shared_length",
]
