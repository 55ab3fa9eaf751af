"""Questions about a collection itself, in English: its files, who mentions what, a summary."""

import re
from collections.abc import Sequence
from functools import partial

from attrs import evolve

import inward
from inward_ask._pipeline.evidence import Evidence
from inward_ask.collections import Collection, Part
from inward_ask.collections import _words as words
from inward_ask.collections._index import Index
from inward_ask.collections._indexing import with_index
from inward_ask.collections._terms_index import all_of
from inward_ask.retrieval._quoting import Quote, best_sentences, quote_from, sentences_in
from inward_ask.retrieval._searching import about_files

_MAX_LISTED = 100
_MAX_QUOTED = 10
_MAX_OPENINGS = 8
_MAX_QUESTION = 300  # characters

_FILES = r"(?:files?|documents?|docs|sources|notes)"
_THE = r"(?:(?:all|of|the|these|this|my|our|your|whole|entire) )*"
_WHOLE = rf"{_THE}(?:{_FILES}|collection|folder|book|everything|all|this|it)"
_WHICH = rf"(?:(?:in )?(?:which|what)|how many|list|show(?: me)?|name) {_THE}{_FILES}"
_LISTING = re.compile(
    rf"{_WHICH}(?: (?:that )?(?:do |can |have )?(?:you|i|we) (?:have|see|know|read|got|indexed)"
    rf"(?: about| access to)?| are (?:there|here|available|indexed))?(?:(?: are)? in {_WHOLE})?"
)
_MENTIONING = re.compile(
    rf"{_WHICH} (?:that |which )?(?:mention|contain|refer to|refers to|talk about|talks about"
    r"|discuss|discusse|reference)(?:s|ing)? (?:the (?:word|term|phrase|name) )?(?P<what>.+)"
)
_SUMMARY = (
    r"summari[sz]e|sum up|(?:(?:give|write)(?: me)? )?an? (?:\w+ )?(?:summary|overview)(?: of)?"
)
_OF_THE_WHOLE = re.compile(
    rf"(?:{_SUMMARY})(?: {_WHOLE})?(?: for me| briefly| in .{{1,30}})?"
    rf"|what(?: is| are|'s) {_THE}(?:{_FILES}|collection|folder|book|this) about"
)
_POLITENESS = re.compile(r"^(?:(?:please|can you|could you) )+|,? please$")


def answer(
    kernel: inward.Kernel,
    collection: Collection,
    question: str,
    budget: int,
    progress: inward.Progress,
) -> Evidence | None:
    """The evidence for such a question, or `None` if it is an ordinary one."""
    plain, use = _plain(question), partial(with_index, kernel, collection, progress=progress)
    if _LISTING.fullmatch(plain):
        return use(partial(_listing, collection))
    if mention := _MENTIONING.fullmatch(plain):
        wanted = re.search(re.escape(mention["what"]), question, re.IGNORECASE)  # with its capitals
        return use(partial(_mentions, collection, wanted[0] if wanted else mention["what"]))
    if _OF_THE_WHOLE.fullmatch(plain.replace(collection.name.lower(), "the collection")):
        return openings(kernel, collection, budget, progress)
    return None


def asks_for_summary(question: str) -> bool:
    return bool(re.match(rf"(?:{_SUMMARY})\b", _plain(question)))


def drawn_on(quotes: Sequence[Quote]) -> str:
    places = (str(evolve(quote.source, path=quote.chunk.name)) for quote in quotes)
    return f"This draws only on: {'; '.join(places)}."


def openings(
    kernel: inward.Kernel, collection: Collection, budget: int, progress: inward.Progress
) -> Evidence:
    """The first part of the main file, and the first sentences of others or of its later parts."""

    def read(index: Index) -> tuple[list[Part], int]:
        files = index.parts_by_file()
        paths = sorted(
            files, key=lambda path: ("readme" not in path.lower(), path.count("/"), path)
        )
        ids = [files[path][0] for path in paths] if paths[1:] else next(iter(files.values()), [])
        step = max(1, len(ids) // _MAX_OPENINGS)
        return list(map(index.part, ids[::step][:_MAX_OPENINGS])), len(files)

    parts, files = with_index(kernel, collection, read, progress=progress)
    quotes: list[Quote] = []
    budget *= 2  # a summary is worth a longer wait
    for part in parts:
        sentences = sentences_in(part)
        quote = Quote(part, best_sentences(sentences, [0] * len(sentences)))
        if not quotes or (budget := budget - len(quote.spelled_out.encode())) >= 0:
            quotes.append(quote)
    if not quotes:
        return Evidence(found=False, reply=f"{collection.name} holds no text.")
    remark = drawn_on(quotes)
    if files > 1:
        names = ", ".join(quote.chunk.name for quote in quotes)
        remark = f"This draws only on the beginnings of {len(quotes)} of {files:,} files: {names}."
    return Evidence(part=parts[0], quotes=tuple(quotes), remark=remark)


def _plain(question: str) -> str:
    short = question if len(question) <= _MAX_QUESTION else ""
    return _POLITENESS.sub("", " ".join(short.lower().split()).rstrip("?.! "))


def _listing(collection: Collection, index: Index) -> Evidence:
    held = index.contents()
    reply = _listed(f"{collection.name} has {_count(len(held.files))}:", collection, [*held.files])
    if held.skipped:
        heading = f"\n\nIt could not read {_count(len(held.skipped))}:"
        reply += _listed(heading, collection, [*held.skipped])
    return Evidence(reply=reply)


def _mentions(collection: Collection, wanted: str, index: Index) -> Evidence | None:
    """The words in a row or, if no file has that, together in one part."""
    if not (terms := words.terms(wanted := wanted.strip("\"'\u201c\u201d"))):
        return None
    phrase = words.searchable(wanted).replace('"', " ").replace("\0", " ")
    parts = index.terms.best_parts(f'"{phrase}"', -1) or index.terms.best_parts(all_of(terms), -1)
    best: dict[str, int] = {}
    for part_id in parts:
        best.setdefault(index.path_of(part_id), part_id)
    unread = tuple(about_files(collection, index.warnings(), None))
    if not best:
        reply = f"No file in {collection.name} mentions {wanted}."
        return Evidence(found=False, reply=reply, warnings=unread)
    quoted = map(index.part, list(best.values())[:_MAX_QUOTED])
    return Evidence(
        quotes=tuple(quote_from(part, terms, {}) for part in quoted),
        reply=_listed(f"{wanted} is mentioned in {_count(len(best))}:", collection, [*best]),
        warnings=unread,
    )


def _count(files: int) -> str:
    return "1 file" if files == 1 else f"{files:,} files"


def _listed(heading: str, collection: Collection, paths: Sequence[str]) -> str:
    lines = [f"- {collection.name_of(path)}" for path in paths[:_MAX_LISTED]]
    if more := len(paths[_MAX_LISTED:]):
        lines.append(f"and {more:,} more")
    return "\n".join([heading, *lines])
