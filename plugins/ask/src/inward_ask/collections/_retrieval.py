"""Picks the part of a collection that a conversation is about."""

from collections.abc import Sequence

import inward
from inward.internalize import Message
from inward_ask.collections import _words as words
from inward_ask.collections._definition import Collection
from inward_ask.collections._index import Index, Part
from inward_ask.collections._indexing import with_index

_CLEARLY_BETTER = 1.5
_MAX_QUESTIONS = 16  # of a conversation, through which its part is followed


def pick(
    kernel: inward.Kernel,
    collection: Collection,
    messages: Sequence[Message],
    *,
    progress: inward.Progress = inward.no_progress,
) -> Part | None:
    """The part for a conversation's last question, or `None` if no word of it is found.

    A follow-up question stays on its part unless another clearly fits better.
    """
    return with_index(kernel, collection, lambda index: follow(index, messages), progress=progress)


def follow(index: Index, messages: Sequence[Message]) -> Part | None:
    questions = [message.content for message in messages if message.role == "user"]
    current = None
    for question in questions[-_MAX_QUESTIONS:]:
        current = _follow(index, question, current)
    return None if current is None else index.part(current)


def _follow(index: Index, question: str, current: int | None) -> int | None:
    if not (best := index.best(terms := words.terms(question))):
        return current
    if current is None:
        return best[0]
    rival, score = best
    own = index.best(terms, within=current)
    matched = sum(bool(index.best([term], within=rival)) for term in terms)
    is_about_it = 2 * matched >= len(terms) and matched > words.points_back(question)
    return rival if is_about_it and score > _CLEARLY_BETTER * (own[1] if own else 0) else current
