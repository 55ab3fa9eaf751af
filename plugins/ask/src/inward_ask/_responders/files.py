"""Answers which files a collection has, and which of them mention something."""

import re
from collections.abc import Sequence
from functools import partial

from inward_ask import _words as words
from inward_ask._events import Reply
from inward_ask._pipeline.evidence import Evidence
from inward_ask._request import Request
from inward_ask._responders.questions import FILES, THE, WHOLE, plain, using_index
from inward_ask.collections import Collection, Part
from inward_ask.collections._index import Index
from inward_ask.retrieval._quoting import (
    quote_from,
)

_MAX_LISTED = 100
_MAX_QUOTED = 10
_WHICH = rf"(?:(?:in )?(?:which|what)|how many|list|show(?: me)?|name) {THE}"
_LISTING = re.compile(
    rf"{_WHICH}(?:{FILES}|(?:sources|notes)(?= do you have$))"
    r"(?: (?:that )?(?:do |can |have )?(?:you|i|we) (?:have|see|know|read|got|indexed)"
    rf"(?: about| access to)?| are (?:there|here|available|indexed))?(?:(?: are)? in {WHOLE})?"
)
_MENTIONING = re.compile(
    rf"{_WHICH}{FILES} (?:that |which )?(?:mention|contain|refers? to|reference"
    r"|(?P<topic>talks? about|discusse?))(?:s|ing)? (?:the (?:word|term|phrase|name) )?"
    r"""(?:["'\u201c](?P<quoted>.+)["'\u201d]|(?P<plain>.+))"""
)
_CLAUSE = re.compile(r"\b(?:how|what|when|where|whether|which|who|why|that|if)\b")


def files(request: Request, evidence: Evidence) -> Reply | None:
    """Which files do you have?"""
    collection = evidence.collection
    if request.force or not collection or not _LISTING.fullmatch(plain(request.question)):
        return None
    held = using_index(evidence, collection, Index.contents)
    text = _listed(
        f"{collection.name} has {words.counted(len(held.files), 'file')}:",
        collection,
        [*held.files],
    )
    if held.skipped:
        heading = f"\n\nIt could not read {words.counted(len(held.skipped), 'file')}:"
        text += _listed(heading, collection, [*held.skipped])
    return Reply(text)


def mentions(request: Request, evidence: Evidence) -> Reply | None:
    """Which files mention X? A topic that may be put in other words is left to the search."""
    collection, asked = evidence.collection, _MENTIONING.fullmatch(plain(request.question))
    if request.force or not collection or not asked or _CLAUSE.search(asked["plain"] or ""):
        return None
    wanted = asked["quoted"] or asked["plain"]
    if spelled := re.search(re.escape(wanted), request.question, re.IGNORECASE):
        wanted = spelled[0]  # with its capitals
    if not (terms := words.terms(wanted)):
        return None
    paths, parts = using_index(evidence, collection, partial(_holders, wanted, terms))
    if paths:
        return Reply(
            _listed(
                f"{wanted} is mentioned in {words.counted(len(paths), 'file')}:", collection, paths
            ),
            sources=[quote_from(part, terms, {}).as_passage().source for part in parts],
        )
    if asked["quoted"] or not (asked["topic"] or terms[1:] or evidence.found):
        return Reply(f"No file in {collection.name} mentions {wanted}.", found=False)
    return None


def _holders(wanted: str, terms: list[str], index: Index) -> tuple[list[str], list[Part]]:
    """The files with the words in a row or, if there are none, together in one part."""
    phrase = words.searchable(wanted).replace('"', " ").replace("\0", " ")
    found = index.terms.best_parts(f'"{phrase}"', -1) or index.terms.best_parts(
        words.all_of(terms), -1
    )
    best: dict[str, int] = {}
    for part_id in found:
        best.setdefault(index.path_of(part_id), part_id)
    return list(best), list(map(index.part, list(best.values())[:_MAX_QUOTED]))


def _listed(heading: str, collection: Collection, paths: Sequence[str]) -> str:
    lines = [f"- {collection.name_of(path)}" for path in paths[:_MAX_LISTED]]
    if more := len(paths[_MAX_LISTED:]):
        lines.append(f"and {more:,} more")
    return "\n".join([heading, *lines])
