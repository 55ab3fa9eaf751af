"""Answers "How do I...?" with the manual's own command or example, word for word."""

import re
from collections.abc import Iterator

from attrs import evolve

from inward_ask._events import Reply
from inward_ask._passages import Passage
from inward_ask._pipeline.evidence import Evidence
from inward_ask._request import Request
from inward_ask.collections._chunks import LISTING
from inward_ask.retrieval._quoting import Quote, part_of, sentences_in

_HOW_TO = re.compile(
    r"(?i)^\W*(?:how (?:to|(?:do|can|should|would) (?:i|we|you|one))\b"
    r"|(?:what|which)(?:'s| is the)? (?:\w+ )?(?:command|flag|option|switch)\b"
    r"|(?:add|amend|build|change|check|configure|copy|create|delete|disable|discard|enable|find"
    r"|force|install|make|merge|move|remove|rename|restore|revert|run|set|sign|squash|stash|stop"
    r"|undo|uninstall|update|upgrade) )"
)
_COMMAND = re.compile(r"(?m)^```|^ *[$#] [a-z]|(?<![\w-])--?[A-Za-z]|`[a-z][\w-]+ [^`\n]+`")
_MOST_EXAMPLES = 2
_REACH = 700  # characters after the quote, within which a listing still belongs to it
_RIVAL = 0.85  # of the best score


def manual(request: Request, evidence: Evidence) -> Reply | Evidence | None:
    """A strong model words the answer, and the example follows. A weak one would only garble it."""
    if not evidence.found or not evidence.model or not _HOW_TO.match(request.question):
        return None
    if not (examples := list(_examples(evidence.nearest(request.question)))[:_MOST_EXAMPLES]):
        return None

    def said(passage: Passage) -> str:
        return f"{evidence.name_of(passage)} says:\n\n{passage.quote}"

    if evidence.model.is_strong:
        return evolve(evidence, footnote=lambda _given: said(examples[0]))
    return Reply(
        "\n\n".join(map(said, examples)),
        sources=[passage.source for passage in examples],
        basis="It is quoted word for word. Whether it fits the question was not checked.",
    )


def _examples(passages: list[Passage]) -> Iterator[Passage]:
    for passage in passages:
        if passage.score >= _RIVAL * passages[0].score and not passage.table_header:
            whole = _with_its_listings(passage)
            if _COMMAND.search(whole.quote):
                yield whole


def _with_its_listings(passage: Passage) -> Passage:
    start, part = passage.text.find(passage.quote), part_of(passage)
    end, own = start + len(passage.quote), [s for s in sentences_in(part) if s.start >= start]
    taken = 0
    for count, sentence in enumerate(own, start=1):
        opens_another = sentence.is_heading or sentence.entry == sentence.start
        if sentence.start >= end and (opens_another or sentence.end > end + _REACH):
            break
        if sentence.start < end or LISTING.match(sentence.text):
            taken = count
    if not taken:
        return passage
    return evolve(
        Quote(part, tuple(own[:taken])).as_passage(passage.score), heading=passage.heading
    )
