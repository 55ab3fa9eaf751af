"""The built-in responders, for questions in English about a collection itself."""

import re
from collections.abc import Callable, Sequence
from functools import partial
from typing import TypeVar

from attrs import evolve

from inward_ask import _words as words
from inward_ask._defaults import Settings
from inward_ask._events import Reply
from inward_ask._matching import texts_with
from inward_ask._passages import Passage, Source
from inward_ask._pipeline.evidence import Evidence
from inward_ask._request import Request
from inward_ask.collections import Collection, Part
from inward_ask.collections._index import Index
from inward_ask.collections._indexing import with_index
from inward_ask.retrieval._quoting import (
    Quote,
    best_sentences,
    quote_from,
    sentences_in,
    spelled_out,
)

T = TypeVar("T")

_MAX_LISTED = 100
_MAX_QUOTED = 10
_MAX_OPENINGS = 8
_MAX_QUESTION = 300  # characters

_THE = r"(?:(?:all|of|the|these|this|my|our|your|whole|entire) )*"
# "What sources contain iron?" is about food. "Which of my sources" is about files.
_FILES = r"(?:files?|documents?|docs|(?:these|my|our|your) (?:sources|notes))"
_WHOLE = rf"{_THE}(?:{_FILES}|sources|notes|collection|folder|book|everything|all|this|it)"
_WHICH = rf"(?:(?:in )?(?:which|what)|how many|list|show(?: me)?|name) {_THE}"
_LISTING = re.compile(
    rf"{_WHICH}(?:{_FILES}|(?:sources|notes)(?= do you have$))"
    r"(?: (?:that )?(?:do |can |have )?(?:you|i|we) (?:have|see|know|read|got|indexed)"
    rf"(?: about| access to)?| are (?:there|here|available|indexed))?(?:(?: are)? in {_WHOLE})?"
)
_MENTIONING = re.compile(
    rf"{_WHICH}{_FILES} (?:that |which )?(?:mention|contain|refers? to|reference"
    r"|(?P<topic>talks? about|discusse?))(?:s|ing)? (?:the (?:word|term|phrase|name) )?"
    r"""(?:["'\u201c](?P<quoted>.+)["'\u201d]|(?P<plain>.+))"""
)
_CLAUSE = re.compile(r"\b(?:how|what|when|where|whether|which|who|why|that|if)\b")
_SUMMARY = re.compile(
    r"(?:summari[sz]e|sum up"
    r"|(?:(?:give|write)(?: me)? )?an? (?:\w+ )?(?:summary|overview)(?: of)?)\b"
)
_POLITENESS = re.compile(r"^(?:(?:please|can you|could you) )+|,? please$")


def files(request: Request, evidence: Evidence) -> Reply | None:
    """Which files do you have?"""
    collection = evidence.collection
    if request.force or not collection or not _LISTING.fullmatch(_plain(request.question)):
        return None
    held = _using(evidence, collection, Index.contents)
    text = _listed(f"{collection.name} has {_count(len(held.files))}:", collection, [*held.files])
    if held.skipped:
        heading = f"\n\nIt could not read {_count(len(held.skipped))}:"
        text += _listed(heading, collection, [*held.skipped])
    return Reply(text)


def mentions(request: Request, evidence: Evidence) -> Reply | None:
    """Which files mention X? A topic that may be put in other words is left to the search."""
    collection, asked = evidence.collection, _MENTIONING.fullmatch(_plain(request.question))
    if request.force or not collection or not asked or _CLAUSE.search(asked["plain"] or ""):
        return None
    wanted = asked["quoted"] or asked["plain"]
    if spelled := re.search(re.escape(wanted), request.question, re.IGNORECASE):
        wanted = spelled[0]  # with its capitals
    if not (terms := words.terms(wanted)):
        return None
    paths, parts = _using(evidence, collection, partial(_holders, wanted, terms))
    if paths:
        return Reply(
            _listed(f"{wanted} is mentioned in {_count(len(paths))}:", collection, paths),
            sources=[quote_from(part, terms, {}).as_passage().source for part in parts],
        )
    if asked["quoted"] or not (asked["topic"] or terms[1:] or evidence.found):
        return Reply(f"No file in {collection.name} mentions {wanted}.", found=False)
    return None


def summary(request: Request, evidence: Evidence) -> Evidence | Reply | None:
    """Has the model read the openings of the files, or the passages on what is to be summed up."""
    if not (collection := evidence.collection) or not request.question:
        return None
    plain = _plain(request.question)
    if _is_about_the_whole(plain, collection.name):
        return _openings(evolve(evidence, found=True), collection)
    if request.force and not evidence.passages:
        return _openings(evidence, collection)
    texts = [f"{evidence.name_of(passage)} {passage.text}" for passage in evidence.passages]
    if _SUMMARY.match(plain) and (evidence.found or any(texts_with(words.terms(plain), texts))):
        return evolve(evidence, found=True, footnote=partial(_drawn_on, evidence))
    return None


def _is_about_the_whole(plain: str, name: str) -> bool:
    whole = rf"(?:{_WHOLE}|{_THE}{re.escape(name.lower())}(?: folder| collection)?)"
    summing = rf"{_SUMMARY.pattern}(?: {whole})?(?: for me| briefly| in .{{1,30}})?"
    return bool(re.fullmatch(rf"{summing}|what(?: is| are|'s) (?!it |all ){whole} about", plain))


def _openings(evidence: Evidence, collection: Collection) -> Evidence | Reply:
    """The first part of the main file, and the first sentences of others or of its later parts."""

    def read(index: Index) -> tuple[list[Part], int]:
        held = index.parts_by_file()
        paths = sorted(held, key=lambda path: ("readme" not in path.lower(), path.count("/"), path))
        ids = [held[path][0] for path in paths] if paths[1:] else next(iter(held.values()), [])
        step = max(1, len(ids) // _MAX_OPENINGS)
        return list(map(index.part, ids[::step][:_MAX_OPENINGS])), len(held)

    def footnote(given: Sequence[Passage]) -> str:
        if count == 1:
            return _drawn_on(evidence, given)
        names = ", ".join(map(evidence.name_of, given))
        return f"This draws only on the beginnings of {len(given)} of {count:,} files: {names}."

    parts, count = _using(evidence, collection, read)
    # A summary is worth a longer wait.
    budget = 2 * evidence.context.kernel.settings("ask", Settings).further_bytes
    passages: list[Passage] = []
    for part in parts:
        sentences = sentences_in(part)
        passage = Quote(part, best_sentences(sentences, [0] * len(sentences))).as_passage()
        if not passages or (budget := budget - len(spelled_out(passage).encode())) >= 0:
            passages.append(passage)
    if not passages:
        return Reply(f"{collection.name} holds no text.", found=False)
    return evolve(evidence, passages=passages, footnote=footnote)


def _drawn_on(evidence: Evidence, given: Sequence[Passage]) -> str:
    places = (str(Source(evidence.name_of(p), p.lines, p.pages, p.heading)) for p in given)
    return f"This draws only on: {'; '.join(places)}."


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


def _using(evidence: Evidence, collection: Collection, use: Callable[[Index], T]) -> T:
    """The search has just brought the index up to date."""
    return with_index(evidence.context.kernel, collection, use, refresh=False)


def _plain(question: str) -> str:
    short = question if len(question) <= _MAX_QUESTION else ""
    return _POLITENESS.sub("", " ".join(short.lower().split()).rstrip("?.! "))


def _count(files: int) -> str:
    return "1 file" if files == 1 else f"{files:,} files"


def _listed(heading: str, collection: Collection, paths: Sequence[str]) -> str:
    lines = [f"- {collection.name_of(path)}" for path in paths[:_MAX_LISTED]]
    if more := len(paths[_MAX_LISTED:]):
        lines.append(f"and {more:,} more")
    return "\n".join([heading, *lines])
