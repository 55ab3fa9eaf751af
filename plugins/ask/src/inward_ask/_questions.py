"""What may be asked."""

from collections.abc import Sequence

import inward
from inward.internalize import Message

MAX_CHARACTERS = 1_000_000


def check_question(question: str) -> None:
    is_text = not any("\ud800" <= character <= "\udfff" for character in question)
    if not question.strip() or not is_text or len(question) > MAX_CHARACTERS:
        raise inward.UsageError(
            "The question is empty, too long or not valid UTF-8.",
            recovery=f"Ask in 1 to {MAX_CHARACTERS:,} characters.",
        )


def check_length(messages: Sequence[Message]) -> None:
    if (length := sum(len(message.content) for message in messages)) > MAX_CHARACTERS:
        raise inward.UsageError(
            f"The question is too long: its messages have {length:,} characters.",
            recovery=f"Send up to {MAX_CHARACTERS:,}. Give a long text as a source.",
        )


def questions_in(messages: Sequence[Message]) -> list[str]:
    return [m.content.encode(errors="replace").decode() for m in messages if m.role == "user"]
