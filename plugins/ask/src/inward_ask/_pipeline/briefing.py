"""Tells the model where its text is from, and what the other passages say."""

import json

from attrs import evolve

from inward.internalize import Message, Options
from inward_ask._choosing import Recipe
from inward_ask._languages import ENGLISH, language_of
from inward_ask._passages import Passage
from inward_ask._pipeline.evidence import Evidence
from inward_ask._request import Request
from inward_ask.retrieval._quoting import spelled_out

_WORDING = "{passages}\n\nQuestion: {question}"
# Without it `good` describes its call first, and repeats it after the result. It confuses `quick`.
_ON_CALLING = "Call a function without a word before it. After its result, just answer.\n\n"


def briefed(
    request: Request, evidence: Evidence, recipe: Recipe, *, has_quotes: bool
) -> tuple[list[Message], Options]:
    """The passages go before the last question, the best one last: small models heed that most."""
    messages, options = list(request.messages), request.options
    asked = [n for n, message in enumerate(messages) if message.role == "user"]
    if asked and options.tools and recipe.is_strong and recipe.model.files:
        first = messages[asked[0]]
        messages[asked[0]] = evolve(first, content=_ON_CALLING + first.content)
    if brief := evidence.brief:
        if not brief.instruction:
            return messages, options
        is_chosen = options.max_tokens != Options().max_tokens
        limit = options.max_tokens if is_chosen else brief.tokens
        options = evolve(options, max_tokens=limit, grammar=brief.grammar)
        return [Message("user", brief.instruction)], options
    if not asked or (request.plain_question and not evidence.passages[1:]):
        return messages, options
    content = question = messages[last := asked[-1]].content
    if has_quotes:
        passages = "\n\n".join(reversed(_passage_lines(evidence, recipe)))
        content = (recipe.advice.wording or _WORDING).format(passages=passages, question=question)
    if recipe.has_language_model:
        content += _language_wanted(question, evidence)
        if request.wants_json:  # a grammar alone does not tell the model what the keys mean
            schema = json.dumps(options.schema, ensure_ascii=False)
            content += f"\nAnswer in JSON, by this schema: {schema}"
    messages[last] = evolve(messages[last], content=content)
    return messages, options


def _language_wanted(question: str, evidence: Evidence) -> str:
    """Otherwise a model takes the language of the passages, or of our wording."""
    asked, read = language_of(question), (language_of(p.text) for p in evidence.passages[:1])
    if asked == ENGLISH == next(read, ENGLISH):
        return ""
    return f"\nAnswer in {asked or 'the language of the question'}."


def _passage_lines(evidence: Evidence, recipe: Recipe) -> list[str]:
    first, whole = evidence.passages[0], recipe.advice.whole_passages
    # Of the wordings that were tried on XQuAD, the smallest models answered best to this one.
    told = [f'{place_of(evidence, p)} says: "{spelled_out(p)}"' for p in evidence.passages]
    for number, passage in enumerate(evidence.passages[1:whole], start=1):
        told[number] = f"Another document, {evidence.name_of(passage)}:\n{passage.text.strip()}"
    if whole > 1:  # a model that can take so much needs nothing twice
        return [*told[1:], f"(That was from {place_of(evidence, first)}.)"]
    # Repeating helps a small model, and misleads a runtime that only matches words.
    if not recipe.has_language_model:
        has_heading = (first.heading or "") in first.text
        told[0] = f"[{evidence.name_of(first) if has_heading else place_of(evidence, first)}]"
    return told


def place_of(evidence: Evidence, passage: Passage) -> str:
    return ", ".join(filter(None, (evidence.name_of(passage), passage.heading)))
