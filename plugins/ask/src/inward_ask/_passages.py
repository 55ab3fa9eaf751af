"""Pieces of a user's files, with where they stand."""

from collections.abc import Sequence

from attrs import field, frozen

from inward.storage import OMIT_IF_EMPTY

DEFAULT_LIMIT, MAX_LIMIT = 5, 100


@frozen
class Source:
    """Where a part stands: its first and last line or page, and the heading above it.

    In an answer it has the `quote` that bears on the question, word for word from the file, and
    the heading is the one above that. `quote_lines` or `quote_pages` say where the quote itself
    stands. A quoted row has its `table_header`, and any `table_unit` such as "(in millions)".
    For a computed answer, `query` is the SQL, and the quote has the first rows that it selects.

    `inside` names the attachment that it is from, the outermost first. `ocr` is true for a text
    that was recognized in a picture. `also_in` has the other files with the very same part.
    """

    path: str
    lines: tuple[int, ...] | None = field(default=None, metadata=OMIT_IF_EMPTY)
    pages: tuple[int, ...] | None = field(default=None, metadata=OMIT_IF_EMPTY)
    heading: str | None = field(default=None, metadata=OMIT_IF_EMPTY)
    quote: str | None = field(default=None, metadata=OMIT_IF_EMPTY, kw_only=True, eq=False)
    table_header: str | None = field(default=None, metadata=OMIT_IF_EMPTY, kw_only=True, eq=False)
    inside: tuple[str, ...] | None = field(default=None, metadata=OMIT_IF_EMPTY, kw_only=True)
    ocr: bool | None = field(default=None, metadata=OMIT_IF_EMPTY, kw_only=True)
    also_in: tuple[str, ...] | None = field(
        default=None, metadata=OMIT_IF_EMPTY, kw_only=True, eq=False
    )
    quote_lines: tuple[int, ...] | None = field(
        default=None, metadata=OMIT_IF_EMPTY, kw_only=True, eq=False
    )
    quote_pages: tuple[int, ...] | None = field(
        default=None, metadata=OMIT_IF_EMPTY, kw_only=True, eq=False
    )
    table_unit: str | None = field(default=None, metadata=OMIT_IF_EMPTY, kw_only=True, eq=False)
    query: str | None = field(default=None, metadata=OMIT_IF_EMPTY, kw_only=True, eq=False)

    def __str__(self) -> str:
        place = " \u203a ".join((self.path, *(self.inside or ())))
        pages, lines = self.quote_pages or self.pages, self.quote_lines or self.lines
        unit, span = ("page", pages) if pages else ("line", lines)
        if span:
            first, last = span
            place += f", {unit} {first}" if first == last else f", {unit}s {first}-{last}"
        elif self.heading:
            place += f", under {self.heading}"
        return f"{place} (read by OCR)" if self.ocr else place


@frozen(kw_only=True)
class Passage:
    """A part of a file, with its first and last line or page.

    `quote` is the sentence or two of its `text` that bear on the query, and `heading` the one above
    them. A quoted row has its `table_header`. A `score` compares only with the others of the same
    search. The other fields are as in a `Source`.
    """

    path: str
    lines: tuple[int, ...] | None = field(metadata=OMIT_IF_EMPTY)
    pages: tuple[int, ...] | None = field(metadata=OMIT_IF_EMPTY)
    heading: str | None
    score: float
    quote: str
    table_header: str | None = field(metadata=OMIT_IF_EMPTY)
    text: str
    inside: tuple[str, ...] | None = field(default=None, metadata=OMIT_IF_EMPTY)
    ocr: bool | None = field(default=None, metadata=OMIT_IF_EMPTY)
    also_in: tuple[str, ...] | None = field(default=None, metadata=OMIT_IF_EMPTY)
    quote_lines: tuple[int, ...] | None = field(default=None, metadata=OMIT_IF_EMPTY)
    quote_pages: tuple[int, ...] | None = field(default=None, metadata=OMIT_IF_EMPTY)
    table_unit: str | None = field(default=None, metadata=OMIT_IF_EMPTY)

    @property
    def source(self) -> Source:
        """Where it stands."""
        place = self.path, self.lines, self.pages, self.heading
        return Source(
            *place,
            quote=self.quote,
            table_header=self.table_header,
            inside=self.inside,
            ocr=self.ocr,
            also_in=self.also_in,
            quote_lines=self.quote_lines,
            quote_pages=self.quote_pages,
            table_unit=self.table_unit,
        )


@frozen(kw_only=True)
class SearchResult:
    """The passages, best first. Unless one is `found` to answer the query, they are the nearest.

    `absent` has the query's names, years and versions that none of the best passages has.
    """

    collection: str
    found: bool
    passages: tuple[Passage, ...]
    warnings: tuple[str, ...]
    absent: tuple[str, ...] = ()


def lacking(absent: Sequence[str]) -> str:
    """The reason for declining, as a sentence to append, if there is one."""
    return f" The nearest passages do not mention {' or '.join(absent)}." if absent else ""
