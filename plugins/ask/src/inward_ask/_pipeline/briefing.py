"""Tells the model where its document is from, and what the other passages say."""

from collections.abc import Sequence

from attrs import evolve

from inward.internalize import Message
from inward_ask.retrieval._quoting import Quote


def briefed(messages: Sequence[Message], quotes: Sequence[Quote]) -> list[Message]:
    """The quotes go before the last question, the best one last: small models heed that most."""
    last = max((n for n, message in enumerate(messages) if message.role == "user"), default=None)
    if last is None or not quotes:
        return list(messages)
    told = [f"{_place(quote)}: {quote.spelled_out}" for quote in reversed(quotes)]
    asked = evolve(messages[last], content="\n\n".join([*told, messages[last].content]))
    return [*messages[:last], asked, *messages[last + 1 :]]


def _place(quote: Quote) -> str:
    return ", ".join(filter(None, (quote.chunk.name, quote.chunk.heading)))
