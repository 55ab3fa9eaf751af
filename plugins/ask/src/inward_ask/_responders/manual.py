"""Answers "How do I...?" with the manual's own example, and "Is it...?" with its own words."""

import re
from collections.abc import Iterator

from attrs import evolve

from inward_ask._events import Reply
from inward_ask._passages import Passage
from inward_ask._pipeline.evidence import Evidence
from inward_ask._request import Request
from inward_ask.retrieval._quoting import Quote, part_of, sentences_in

_HOW_TO = re.compile(
    r"(?i)^\W*(?:how (?:to|(?:do|can|should|would) (?:i|we|you|one))\b"
    r"|(?:what|which)(?:'s| is the)? (?:\w+ )?(?:command|flag|option|switch)\b"
    r"|(?:add|amend|build|change|check|configure|copy|create|delete|disable|discard|enable|find"
    r"|force|install|make|merge|move|remove|rename|restore|revert|run|set|sign|squash|stash|stop"
    r"|undo|uninstall|update|upgrade) )"
)
_YES_OR_NO = re.compile(r"(?i)(?:is|are|was|were|do|does|did|can|must|should|will) (?!you\b)")
_COMMAND = re.compile(r"(?m)^```|^ *[$#] [a-z]|(?<![\w-])--?[A-Za-z]|`[a-z][\w-]+ [^`\n]+`")
_OPTION = re.compile(r"[*`]{0,2}--?[A-Za-z]")
_MOST_EXAMPLES = 2
_REACH = 700  # characters after the quote, within which a listing still belongs to it
_RIVAL = 0.85  # of the best score


def manual(request: Request, evidence: Evidence) -> Reply | Evidence | None:
    """A strong model words the answer, and the example follows. A weak one would only garble it."""
    if not (evidence.found and evidence.model and request.question):
        return None
    nearest = evidence.nearest(request.question)
    is_option = bool(nearest and _OPTION.match(nearest[0].quote))
    if is_option or _HOW_TO.match(request.question):
        examples = list(_examples(nearest))[:_MOST_EXAMPLES]
    else:  # a weak model says yes about as often as it should say no
        is_open = (
            evidence.collection
            and not evidence.model.is_strong
            and _YES_OR_NO.match(request.question)
        )
        examples = [p for p in nearest[:1] if is_open and not p.table_header]
    if not examples:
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
            whole = _completed(passage)
            if _COMMAND.search(whole.quote):
                yield whole


def _completed(passage: Passage) -> Passage:
    """With the listings that follow, or the rest of an option's entry."""
    start, part = passage.text.find(passage.quote), part_of(passage)
    end, own = start + len(passage.quote), [s for s in sentences_in(part) if s.start >= start]
    taken = 0
    for count, sentence in enumerate(own, start=1):
        opens_another = sentence.is_heading or sentence.entry == sentence.start
        if sentence.start >= end and (opens_another or sentence.end > end + _REACH):
            break
        if sentence.start < end or sentence.is_listing or _OPTION.match(passage.quote):
            taken = count
    if not taken:
        return passage
    return evolve(
        Quote(part, tuple(own[:taken])).as_passage(passage.score), heading=passage.heading
    )
