"""A part's chunks: the paragraphs or runs of rows that are ranked, each with where it stands."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from inward_ask.collections._context import Context
from inward_ask.collections._splitting import PARAGRAPH, Heading, Span, cut, hash_of, headings_in
from inward_ask.collections._tables import Table, Tables

LISTING = re.compile(r"(?ms)^```.*?^```")
MAX_CHUNKS = 1 << 12  # in one part
_BYTES = 1000
_MAIL = re.compile(r"(?i)\.(eml|mbox|msg)(\.gz)?$")
_QUOTED = re.compile(r"(?m)(?:^>.*\n?)++")


class Chunk(NamedTuple):
    """`header`, `unit` and `caption` are those of its table."""

    text: str
    start: int
    context: Context
    header: str = ""
    unit: str = ""
    caption: str = ""

    @property
    def name(self) -> str:
        return self.context.name

    @property
    def heading(self) -> str:
        return self.context.heading

    @property
    def is_quoted(self) -> bool:
        """Whether it repeats an earlier message."""
        return self.text.startswith(">") and bool(_MAIL.search(self.name))

    @property
    def key(self) -> str:
        return hash_of(self.labelled)[:16]

    @property
    def label(self) -> str:
        """Its file, title and headings as words, if they are any."""
        stem = re.sub(r"(\.\w{1,5}){1,2}$", "", self.name)
        words = re.sub(r"[\s/_-]+", " ", stem) if re.search(r"[^\W\d_]", stem) else ""
        titles = self.context.about, *(title for _, title in self.context.outline), self.caption
        return ", ".join(
            dict.fromkeys(filter(None, (words, *(t for t in titles if t not in self.text))))
        )

    @property
    def labelled(self) -> str:
        """All that a reader needs in order to understand it."""
        return ": ".join(filter(None, (self.label, self.header + self.text)))


def chunks_of(text: str, context: str) -> list[Chunk]:
    """From a part's text and context. A short paragraph joins the next, and a long one is cut."""
    contexts = [outer := Context.parse(context)]
    tables, headings = Tables(text, outer.name), headings_in(text, outer.name)
    for heading in headings:
        contexts.append(contexts[-1].after([heading]))
    starts, is_mail = [heading.start for heading in headings], _MAIL.search(outer.name)
    chunks = [
        Chunk(text[start:end], start, contexts[bisect_left(starts, end)], *_of(table))
        for whole, table in _stretches(text, tables, headings)
        for stretch in (_apart_from_quotes(text, whole) if is_mail else [whole])
        for start, end in cut(text, stretch, _BYTES, tables)
    ]
    return chunks[:MAX_CHUNKS] or [Chunk(text, 0, outer)]


def _of(table: Table | None) -> tuple[str, str, str]:
    return (table.header, table.unit, table.caption) if table else ("", "", "")


def _apart_from_quotes(text: str, span: Span) -> Iterator[Span]:
    edges = (edge for quoted in _QUOTED.finditer(text, *span) for edge in quoted.span())
    return map(Span._make, pairwise([span.start, *edges, span.end]))


def _stretches(
    text: str, tables: Tables, headings: list[Heading]
) -> Iterator[tuple[Span, Table | None]]:
    """A table's header is in none, or it would match better than the row that is asked for."""
    start = 0
    for table in tables:
        prose = Span(start, table.start - len(table.header))
        yield from ((span, None) for span in _paragraphs(text, prose, headings))
        yield Span(table.start, min(table.end, len(text))), table
        start = table.end
    yield from ((span, None) for span in _paragraphs(text, Span(start, len(text)), headings))


def _paragraphs(text: str, prose: Span, headings: list[Heading]) -> Iterator[Span]:
    """A heading opens a chunk, and stays with the text below it."""
    ends = {h.start: h.end for h in headings if prose.start <= h.start < prose.end}
    gaps = {gap.end() for gap in PARAGRAPH.finditer(text, *prose)}
    for listing in LISTING.finditer(text, *prose):
        gaps -= {gap.end() for gap in PARAGRAPH.finditer(text, *listing.span())}
    start = body = prose.start
    for at in sorted({*ends, *gaps}):
        if len(text[body:at].strip()) >= (1 if at in ends else _BYTES // 6):
            yield Span(start, at)
            start = body = at
        body = ends.get(at, body)
    if start < prose.end:
        yield Span(start, prose.end)
