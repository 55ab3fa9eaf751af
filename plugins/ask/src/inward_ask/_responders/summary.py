"""Sums up a whole document or folder, in one pass over its most telling sentences."""

import json
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import partial
from textwrap import shorten

from attrs import evolve

from inward_ask import _words as words
from inward_ask._events import Reply
from inward_ask._matching import texts_with
from inward_ask._passages import Passage, Source
from inward_ask._pipeline.evidence import Brief, Evidence
from inward_ask._request import Request
from inward_ask._responders.questions import THE, WHOLE, plain, using_index
from inward_ask._responders.telling import most_telling, sections_of
from inward_ask._words import counted
from inward_ask.collections import Collection, Part
from inward_ask.collections._context import Context
from inward_ask.collections._index import Index
from inward_ask.retrieval._quoting import parts_in, quote_from, spelled_out

_SECTIONS, _FILES = 10, 20
_SHORT = 3  # parts, which the model simply reads
_MOST_PARTS = 400  # of one file; more are sampled
_MOST_NAMED = 8
_TOKENS_EACH = 80

_POINTS = r"(?:key|main|most important) (?:points|takeaways|findings|ideas)|highlights|gist|tl;?dr"
_SUMMARY = re.compile(
    r"(?:summari[sz]e|sum up|(?:(?:give|write|list|what are|what is|what's|what were)(?: me)? )?"
    rf"(?:an? (?:\w+ )?(?:summary|overview)|(?:the )?(?:{_POINTS}))(?: of| in| from)?)\b"
)
_MANNER = r"(?: for me| briefly| in .{1,30})?"
_A_DOCUMENT = re.compile(
    r"\b(?:report|filing|10-[kq]|manual|handbook|paper|article|book|document|file|faq|contract"
    r"|licen[cs]e|standard|page|pdf|guide|notes?)$"
)
_INSTRUCTION = (
    "Give each numbered line again with its number and place, and its point in at most 20 words. "
    "Keep the figures exact."
)


def summary(request: Request, evidence: Evidence) -> Evidence | Reply | None:
    """Of a topic, it draws on the passages that the search has found."""
    asked, collection = plain(request.question), evidence.collection
    is_whole = _is_about_the_whole(asked, collection.name if collection else "it")
    wanted = _SUMMARY.match(asked)
    topic = re.sub(f"{_MANNER}$", "", asked[wanted.end() :].strip()) if wanted else ""
    if not collection:
        if not (evidence.document and evidence.model and (is_whole or _A_DOCUMENT.search(topic))):
            return None
        parts = parts_in(evidence.document, evidence.passages[0])
        return _of_a_file(evidence, parts) if parts[_SHORT:] else None
    if is_whole:
        return _of_the_whole(evolve(evidence, found=True), collection)
    if request.force and request.question and not evidence.passages:
        return _anything(evidence, collection)
    if not wanted or (
        asked.startswith("sum up") and any(p.table_header for p in evidence.passages[:1])
    ):
        return None
    if path := using_index(evidence, collection, partial(_file_meant, topic, evidence)):
        parts = using_index(evidence, collection, lambda i: _parts(i, i.parts_by_file()[path]))
        return _of_a_file(evolve(evidence, found=True), parts)
    texts = [f"{evidence.name_of(passage)} {passage.text}" for passage in evidence.passages]
    if evidence.found or any(texts_with(words.terms(topic), texts)):
        return evolve(evidence, found=True, footnote=partial(_drawn_on, evidence))
    return None


def _is_about_the_whole(asked: str, name: str) -> bool:
    whole = rf"(?:{WHOLE}|{THE}{re.escape(name.lower())}(?: folder| collection)?)"
    summing = rf"{_SUMMARY.pattern}(?: {whole})?{_MANNER}"
    return bool(re.fullmatch(rf"{summing}|what(?: is| are|'s) (?!it |all ){whole} about", asked))


def _file_meant(topic: str, evidence: Evidence, index: Index) -> str | None:
    """One whose name or title has all of the topic's words; for "Tern's report", the best hit."""
    own, terms = index.parts_by_file(), words.terms(_A_DOCUMENT.sub("", topic))
    paths = list(dict.fromkeys(p.path for p in evidence.passages if p.path in own))
    paths += (p for p in own if p.lower().endswith(f"/{topic}"))
    contexts = [Context.parse(index.part(own[path][0]).context) for path in paths]
    holders = texts_with(terms, [f"{context.name} {context.about}" for context in contexts])
    named = set.intersection(*holders) if holders else set()
    if named:
        return paths[min(named)]
    return paths[0] if paths and _A_DOCUMENT.search(topic) and not evidence.absent else None


def _parts(index: Index, ids: Sequence[int]) -> list[Part]:
    return list(map(index.part, ids[:: -(-len(ids) // _MOST_PARTS)]))


def _anything(evidence: Evidence, collection: Collection) -> Evidence | None:
    """A forced question that matches nothing gets the opening of the main file."""
    held = using_index(evidence, collection, Index.parts_by_file)
    if not held:
        return None
    part = using_index(evidence, collection, lambda i: i.part(held[_main_first(held)[0]][0]))
    opening = quote_from(part, (), {}).as_passage()
    return evolve(evidence, passages=[opening], footnote=partial(_drawn_on, evidence))


def _main_first(held: Mapping[str, Sequence[int]]) -> list[str]:
    return sorted(held, key=lambda p: ("readme" not in p.lower(), p.count("/"), -len(held[p]), p))


def _of_the_whole(evidence: Evidence, collection: Collection) -> Evidence | Reply:
    """Each file is a section. Of very many, the largest at the top of the folder are taken."""
    held = using_index(evidence, collection, Index.parts_by_file)
    if not held:
        return Reply(f"{collection.name} holds no text.", found=False)
    paths = _main_first(held)
    files = using_index(
        evidence, collection, lambda i: [_parts(i, held[p]) for p in paths[:_FILES]]
    )
    if not files[1:]:
        return _of_a_file(evidence, files[0])
    each = max(1, _SECTIONS // len(files))
    sections = [section for parts in files for section in sections_of(parts, each)]
    chosen = [passage for passage in most_telling(sections) if passage]
    left_out = [collection.name_of(p) for p in paths if p not in {each.path for each in chosen}]
    scope = f"{len(paths) - len(left_out)} of {len(paths):,} files"
    return _briefed(evidence, chosen, [evidence.name_of(p) for p in chosen], scope, left_out)


def _of_a_file(evidence: Evidence, parts: Sequence[Part]) -> Evidence | Reply:
    sections = sections_of(parts, _SECTIONS)
    found = list(most_telling(sections))
    chosen = [passage for passage in found if passage]
    if len(parts) <= 1 and chosen:
        return evolve(evidence, passages=chosen, footnote=partial(_drawn_on, evidence))
    left_out = [_span_of(own) for own, passage in zip(sections, found, strict=True) if not passage]
    name = evidence.name_of(parts[0].source)
    scope = f"{len(chosen)} of the {counted(len(sections), 'section')} of {name}"
    headings = Counter(passage.heading for passage in chosen)
    places = [_place_of(p, with_heading=headings[p.heading] == 1 or not p.pages) for p in chosen]
    return _briefed(evidence, chosen, places, scope, left_out)


def _briefed(
    evidence: Evidence, chosen: list[Passage], places: list[str], scope: str, left_out: list[str]
) -> Evidence | Reply:
    if not chosen:
        return Reply("There is no prose to summarize.", found=False)
    note = f"This draws on the most telling sentences of {scope}."
    if left_out:
        more = f", and {len(left_out) - _MOST_NAMED:,} more" if len(left_out) > _MOST_NAMED else ""
        note += f" Left out: {'; '.join(left_out[:_MOST_NAMED])}{more}."
    leads = [f"{number}. {place}: " for number, place in enumerate(places, start=1)]
    text = "\n".join(lead + spelled_out(p) for lead, p in zip(leads, chosen, strict=True))
    if not (evidence.model and evidence.model.is_strong):  # it would mix them up
        sources = [passage.source for passage in chosen]
        return Reply(f"{text}\n\n{note}", sources=sources, basis="It is quoted word for word.")
    # The grammar writes the citations, so that none can be wrong.
    lines = ' "\\n" '.join(f"{_literal(lead)} line" for lead in leads)
    grammar = f'root ::= {lines} "\\n"?\nline ::= [^\\n]{{10,300}}'
    brief = Brief(text, _INSTRUCTION, tokens=_TOKENS_EACH * len(chosen), grammar=grammar)
    return evolve(evidence, passages=chosen, brief=brief, footnote=lambda _given: note)


def _literal(text: str) -> str:
    return json.dumps("".join(filter(str.isprintable, text)), ensure_ascii=False)


def _place_of(passage: Passage, *, with_heading: bool) -> str:
    heading = shorten(passage.heading or "", 60, placeholder="\u2026")
    place = str(Source("", passage.quote_lines, passage.quote_pages)).lstrip(", ")
    return ", ".join(filter(None, (heading if with_heading else "", place))) or "Opening"


def _span_of(parts: Sequence[Part]) -> str:
    first, last = parts[0].source, parts[-1].source
    lines, pages = (
        (a[0], b[1]) if a and b else None
        for a, b in ((first.lines, last.lines), (first.pages, last.pages))
    )
    return str(Source("", lines, pages, first.heading)).lstrip(", ") or "opening"


def _drawn_on(evidence: Evidence, given: Sequence[Passage]) -> str:
    places = (str(Source(evidence.name_of(p), p.lines, p.pages, p.heading)) for p in given)
    return f"This draws only on: {'; '.join(places)}."
