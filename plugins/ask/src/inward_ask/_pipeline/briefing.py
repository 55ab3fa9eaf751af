"""Tells the model where its document is from, and what the other passages say."""

from collections.abc import Sequence

from attrs import evolve

from inward.internalize import Message
from inward_ask.retrieval._quoting import Quote


def briefed(
    messages: Sequence[Message], quotes: Sequence[Quote], *, repeats_first: bool = True
) -> list[Message]:
    """The quotes go before the last question, the best one last: small models heed that most.

    The first quote is in the mounted part already, so what that lacks of its place may do.
    """
    last = max((n for n, message in enumerate(messages) if message.role == "user"), default=None)
    if last is None or not quotes:
        return list(messages)
    # Of the wordings that were tried on XQuAD, the default model answered best to this one.
    told = [f'{_place(quote)} says: "{quote.spelled_out}"' for quote in quotes]
    if not repeats_first:
        first = quotes[0]
        told[0] = (
            f"[{first.chunk.name if first.chunk.heading in first.part.text else _place(first)}]"
        )
    content = "\n\n".join([*reversed(told), f"Question: {messages[last].content}"])
    return [*messages[:last], evolve(messages[last], content=content), *messages[last + 1 :]]


def _place(quote: Quote) -> str:
    return ", ".join(filter(None, (quote.chunk.name, quote.chunk.heading)))
