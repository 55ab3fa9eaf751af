"""Puts a document and a conversation to a model's chat template, whatever its habits."""

import os
from collections.abc import Callable, Sequence
from itertools import groupby
from typing import Any

from inward._errors import UsageError, describe
from inward.internalize import Message, ModelError, ProfileError

# The document opens the first user turn: some templates have no system role, and some move it to
# the last turn, where it could not be a saved prefix.
_OPENING = "Document:\n{document}\n\n{instructions}{lead}"
# Of the wordings that were tried on XQuAD, the smallest models answered best to this one.
_LEAD = "According to the document: "
_DOCUMENT = f"document{os.urandom(12).hex()}"  # nobody can write it
_QUESTION = [Message("user", "?")]
_THOUGHT_TAGS = (
    ("<think>", "</think>"),
    ("<seed:think>", "</seed:think>"),
    ("[THINK]", "[/THINK]"),
)
_FINAL_CHANNEL = "<|channel|>final<|message|>"  # gpt-oss reasons in another one


def frame(
    document: str, messages: Sequence[Message], *, lead: str | None = None
) -> list[dict[str, Any]]:
    """The turns for a chat template, which alternate and begin with the user's.

    System messages follow the document, which so stays first. Messages in a row from one side
    become one turn. `lead` stands in for the words before the first question. Calls of tools and
    their results are in OpenAI's shape.
    """
    instructions = "".join(f"{m.content}\n\n" for m in messages if m.role == "system")
    spoken = (message for message in messages if message.role != "system")
    turns = [_turn(list(row)) for _, row in groupby(spoken, key=lambda m: (m.role, m.call_id))]
    if not turns or turns[0]["role"] != "user":
        turns.insert(0, {"role": "user", "content": ""})
    lead = _LEAD if lead is None else lead
    opening = _OPENING.format(document=document, instructions=instructions, lead=lead)
    turns[0]["content"] = opening + turns[0]["content"]
    return turns


def _turn(row: list[Message]) -> dict[str, Any]:
    turn: dict[str, Any] = {"role": row[0].role, "content": "\n\n".join(m.content for m in row)}
    if row[0].call_id:
        turn["tool_call_id"] = row[0].call_id
    if calls := [call for message in row for call in message.tool_calls or ()]:
        turn["tool_calls"] = [
            {"id": c.id, "type": "function", "function": {"name": c.name, "arguments": c.arguments}}
            for c in calls
        ]
    return turn


def plain_prompt(turns: Sequence[dict[str, str]]) -> str:
    """The turns for a model that has no chat template."""
    return "".join(t["content"] + ("\nAnswer:" if t["role"] == "user" else "\n\n") for t in turns)


def no_template(model: str) -> str:
    """The warning that goes with each answer to a `plain_prompt`."""
    return f"{model} has no chat template, so it was asked in plain text."


class ChatTemplate:
    """A model's template, by its `source` and the engine's function that renders turns with it.

    `ending` belongs after each prompt. It closes a reasoning model's thoughts before they begin,
    since they would use up the answer's tokens. `lead` is as for `frame`. Raises `ModelError` if
    the template drops the document.
    """

    def __init__(
        self,
        model: str,
        source: str,
        render: Callable[[list[dict[str, Any]]], str],
        *,
        lead: str | None = None,
    ) -> None:
        self._model, self._render, self._lead = model, render, lead
        self._wants_lists = False
        try:
            rest = self.around(_QUESTION)[1]
        except (ModelError, UsageError):  # templates for pictures take a list of parts
            self._wants_lists = True
            rest = self.around(_QUESTION)[1]
        self.ending = _end_of_thought(source, rest)

    def turns(self, document: str, messages: Sequence[Message]) -> list[dict[str, Any]]:
        """What `frame` gives, in the shape that this template takes."""
        turns: list[dict[str, Any]] = frame(document, messages, lead=self._lead)
        if self._wants_lists:
            return [t | {"content": [{"type": "text", "text": t["content"]}]} for t in turns]
        return turns

    def around(self, messages: Sequence[Message]) -> tuple[str, str]:
        """The prompt before and after the document. Raises `UsageError` for refused turns."""
        try:
            text = self._render(self.turns(_DOCUMENT, messages))
        except ProfileError:
            raise  # the engine has failed, not the template
        except Exception as error:
            raise UsageError(
                f"The chat template of {self._model} refuses these turns: {describe(error)}",
                recovery="Change the messages, or use another model.",
            ) from error
        if text.count(_DOCUMENT) != 1:
            raise ModelError(
                f"The chat template of {self._model} drops or repeats the document.",
                recovery="Use another model.",
                code="E_UNSUPPORTED_MODEL",
            )
        head, _, rest = text.partition(_DOCUMENT)
        return head, rest


def _end_of_thought(source: str, rest: str) -> str:
    if _FINAL_CHANNEL in source and rest.endswith("<|start|>assistant"):
        return _FINAL_CHANNEL
    for opening, closing in _THOUGHT_TAGS:
        if rest.rstrip().endswith(opening):
            return f"{closing}\n\n"
        if closing in source and closing not in rest:  # the model opens its thoughts by itself
            return f"{opening}\n\n{closing}\n\n"
    return ""
