"""A document's parts, each with its lines or pages and its heading."""

from bisect import bisect
from collections.abc import Iterator

from attrs import evolve

from inward.documents import Document, Section
from inward_ask._passages import Source
from inward_ask.collections._context import Context, about_of
from inward_ask.collections._index import Part
from inward_ask.collections._splitting import Earlier, Span, headings_in, split
from inward_ask.collections._tables import Tables


def parts_of(document: Document, name: str, size: int, earlier: list[Earlier]) -> Iterator[Part]:
    """`name` is the file's path inside its collection."""
    # A reader may leave what SQLite cannot hold.
    text = document.text.replace("\0", " ").encode(errors="replace").decode()
    # Lines mean something only in a text file, and pages only where the reader marks them.
    reader = document.reader
    has_pages = reader and (reader.name == "pdf" or "\f" in text)
    sections = document.sections or (Section(0, page=1 if has_pages else None),)
    sections = (Section(0), *sections) if sections[0].start else sections
    ends = [*(section.start for section in sections[1:]), len(text)]
    for section, end in zip(sections, ends, strict=True):
        own = text[section.start : end]
        tables = Tables(own, section.inside[-1] if section.inside else document.path.name)
        yield from _placed(document, name, section, own, split(own, size, earlier, tables), tables)


def _placed(
    document: Document, name: str, section: Section, text: str, spans: list[Span], tables: Tables
) -> Iterator[Part]:
    mark = "\n" if not document.reader else "\f" if section.page else None
    name = "/".join((name, *section.inside))
    context, seen = Context(name, "" if section.inside else about_of(document)), 0
    headings, number, passed = headings_in(text, name), section.page or 1, 0
    origin = Source(str(document.path), inside=section.inside or None, ocr=section.is_ocr or None)
    for start, end in spans:
        first = number + text.count(mark or "\n", passed, start)
        number, passed = first + text.count(mark or "\n", start, end), end
        above = bisect(headings, start, key=lambda heading: heading.start)
        context, seen = context.after(headings[seen:above]), above
        heading = context.heading or None
        lines, pages = ((first, number) if mark == own else None for own in "\n\f")
        source = evolve(origin, lines=lines, pages=pages, heading=heading)
        header = tables.header_for(start)
        yield Part(source, header + text[start:end], str(context), lead=len(header))
