"""A document's parts, each with its lines or pages and its heading."""

from bisect import bisect
from collections.abc import Iterator

from inward.documents import Document
from inward_ask._passages import Source
from inward_ask.collections._index import Part
from inward_ask.collections._splitting import Earlier, Span, headings_in, split
from inward_ask.collections._tables import Tables


def parts_of(document: Document, name: str, size: int, earlier: list[Earlier]) -> Iterator[Part]:
    """`name` is the file's path inside its collection."""
    # A reader may leave what SQLite cannot hold.
    text = document.text.replace("\0", " ").encode(errors="replace").decode()
    tables = Tables(text, document.path.name)
    return _placed(document, name, text, split(text, size, earlier, tables), tables)


def _placed(
    document: Document, name: str, text: str, spans: list[Span], tables: Tables
) -> Iterator[Part]:
    """Lines mean something only in a text file, and pages only where the reader marks them."""
    reader, headings = document.reader, headings_in(text, name)
    mark = "\n" if not reader else "\f" if reader.name == "pdf" or "\f" in text else None
    number, passed = 1, 0
    for start, end in spans:
        first = number + text.count(mark or "\n", passed, start)
        number, passed = first + text.count(mark or "\n", start, end), end
        above = bisect(headings, start, key=lambda heading: heading.start)
        heading = headings[above - 1].title if above else None
        lines, pages = ((first, number) if mark == own else None for own in "\n\f")
        source, header = Source(str(document.path), lines, pages, heading), tables.header_for(start)
        yield Part(source, header + text[start:end], f"{name}\n{heading or ''}", lead=len(header))
