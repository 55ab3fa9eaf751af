"""A document's parts, each with its lines or pages and its heading."""

import os
import re
from bisect import bisect
from collections.abc import Iterator

from inward.documents import Document
from inward_ask.collections._index import Part, Source
from inward_ask.collections._splitting import HEADING, Earlier, Span, split
from inward_ask.collections._tables import Tables

_MAX_HEADING = 200


def parts_of(document: Document, size: int, earlier: list[Earlier]) -> Iterator[Part]:
    # A reader may leave what SQLite cannot hold.
    text = document.text.replace("\0", " ").encode(errors="replace").decode()
    tables = Tables(text, document.path.name)
    return _placed(document, text, split(text, size, earlier, tables), tables)


def _placed(document: Document, text: str, spans: list[Span], tables: Tables) -> Iterator[Part]:
    """Lines mean something only in a text file, and pages only where the reader marks them."""
    reader, path = document.reader, document.path
    mark = "\n" if not reader else "\f" if reader.name == "pdf" or "\f" in text else None
    number, passed, heading = 1, 0, None
    fences = [fence.start() for fence in re.finditer("^```", text, re.MULTILINE)]  # around comments
    for start, end in spans:
        first = number + text.count(mark or "\n", passed, start)
        number, passed = first + text.count(mark or "\n", start, end), end
        headings = [
            h for h in HEADING.finditer(text, start, end) if not bisect(fences, h.start()) % 2
        ]
        titles = [(h["atx"] or h["underlined"]).strip()[:_MAX_HEADING] for h in headings]
        if headings and headings[0].start() == start:
            heading = titles[0]
        lines, pages = ((first, number) if mark == own else None for own in "\n\f")
        source = Source(str(path), lines, pages, heading)
        header, stem = tables.header_for(start), os.fsencode(path.stem).decode(errors="replace")
        yield Part(source, header + text[start:end], f"{stem} {heading or ''}", lead=len(header))
        heading = titles[-1] if titles else heading
