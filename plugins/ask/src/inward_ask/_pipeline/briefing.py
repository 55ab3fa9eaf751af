"""Tells the model where its text is from, and what the other passages say."""

from attrs import evolve

from inward.internalize import Message
from inward_ask._choosing import Recipe
from inward_ask._passages import Passage
from inward_ask._pipeline.evidence import Evidence
from inward_ask._request import Request
from inward_ask.retrieval._quoting import spelled_out


def briefed(request: Request, evidence: Evidence, recipe: Recipe) -> list[Message]:
    """The quotes go before the last question, the best one last: small models heed that most."""
    messages, (first, *others) = list(request.messages), evidence.passages
    last = max((n for n, message in enumerate(messages) if message.role == "user"), default=None)
    if last is None or (request.plain_question and not others):
        return messages
    # Of the wordings that were tried on XQuAD, the default model answered best to this one.
    told = [f'{_place(evidence, p)} says: "{spelled_out(p)}"' for p in evidence.passages]
    # Repeating helps a language model, and misleads a runtime that only matches words.
    if not (recipe.profile.accepts or recipe.profile.bind):
        has_heading = (first.heading or "") in first.text
        told[0] = f"[{evidence.name_of(first) if has_heading else _place(evidence, first)}]"
    content = "\n\n".join([*reversed(told), f"Question: {messages[last].content}"])
    messages[last] = evolve(messages[last], content=content)
    return messages


def _place(evidence: Evidence, passage: Passage) -> str:
    return ", ".join(filter(None, (evidence.name_of(passage), passage.heading)))
