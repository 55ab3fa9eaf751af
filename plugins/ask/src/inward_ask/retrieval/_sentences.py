"""A chunk's sentences: the least that can be quoted. In a table they are its rows."""

import csv
import re
from bisect import bisect
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from inward_ask.collections._chunks import LISTING, Chunk
from inward_ask.collections._splitting import (
    ENTRY,
    PARAGRAPH,
    Span,
    cut,
    headings_in,
    row_ends,
    trim,
)
from inward_ask.collections._tables import Table, Tables

_BYTES = 350  # at which code and other text without full stops is cut
_BOUNDARY = re.compile(
    r"""
    (?<!\b[A-Z]) (?<!\b(?:Dr|Mr|Ms|No|St|vs|cf)) (?<!\b(?:Mrs|e\.g|i\.e|Fig)) (?<!\n\d) (?<!^\d)
        [.!?] ["'\u201d\u2019)\]]* \s+ (?![\sa-z]) |
    (?<=[ ]) [.!?] [ ] |
    [\u3002\uff01\uff1f\u0964\u061f] |
    \n [ \t]* \n | \f | \n (?= [ \t]* (?:[-*\u2022]|\d+[.)]) [ ] )
    """,
    re.VERBOSE,
)


class Sentence(NamedTuple):
    """`start` is its place in the part, and `entry` that of the option or term that it defines."""

    text: str
    start: int
    chunk: Chunk
    is_heading: bool = False
    entry: int | None = None

    @property
    def end(self) -> int:
        return self.start + len(self.text)

    @property
    def is_listing(self) -> bool:
        return self.text.startswith("```")

    @property
    def is_mail_header(self) -> bool:
        return self.text.startswith("From: ") and "\n" in self.text

    @property
    def spelled_out(self) -> str:
        return on_one_line(self.text, self.chunk.header)


def on_one_line(text: str, header: str) -> str:
    """Each row of a table with that `header` has each column's name beside its value."""
    if not header:
        return " ".join(text.split())
    rows = text.splitlines() if text.startswith("|") else [text]
    return " ".join(_row_in_words(row, header) for row in rows)


def _row_in_words(row: str, header: str) -> str:
    names, values = cells_of(header, header), cells_of(row, header)
    if len(values) != len(names):
        return " ".join(row.split())
    pairs = zip(names, values, strict=True)
    return ", ".join(f"{name}: {value}" if name else value for name, value in pairs if value) + "."


def sentences_of(chunk: Chunk) -> Iterator[Sentence]:
    text, no_tables = chunk.text, Tables("")
    headings = [] if chunk.header else headings_in(text, chunk.name)
    if chunk.header:
        table = Table(0, len(text), chunk.header, has_quotes="|" not in chunk.header)
        ends = set(row_ends(text, table, 0, len(text)))
    else:
        ends = {boundary.end() for boundary in _BOUNDARY.finditer(text)}
    for listing in LISTING.finditer(text):  # a command is quoted with all of its lines
        ends = ends - set(range(listing.start() + 1, listing.end())) | set(listing.span())
    for heading in headings:
        ends = ends - set(range(heading.start, heading.end)) | {heading.start, heading.end}
    paragraphs = [0, *(gap.end() for gap in PARAGRAPH.finditer(text))]
    for span in map(Span._make, pairwise(sorted({0, *ends, len(text)}))):
        is_heading = any(heading.start == span.start for heading in headings)
        is_whole = chunk.header or LISTING.match(text, trim(text, span).start)
        for start, end in [trim(text, span)] if is_whole else cut(text, span, _BYTES, no_tables):
            opening = trim(text, Span(paragraphs[bisect(paragraphs, start) - 1], end)).start
            entry = chunk.start + opening if ENTRY.match(text, opening) else None
            if any(map(str.isalnum, text[start:end])):
                own = text[start:end], chunk.start + start, chunk
                yield Sentence(*own, is_heading, None if chunk.header else entry)


def cells_of(row: str, header: str) -> list[str]:
    if (separator := max("|,;\t", key=header.count)) == "|":
        cells = re.split(r"(?<!\\)\|", row.partition("\n")[0].strip().strip("|"))
    else:
        cells = next(csv.reader(row.split("\n"), delimiter=separator), [])
    return [" ".join(cell.split()) for cell in cells]
