"""From lines with their places to text with its structure, for a PDF and for a picture alike."""

from collections import Counter
from collections.abc import Sequence

from inward_documents._pdf.headings import Entry, mark_headings
from inward_documents._pdf.hyphens import join_broken_words
from inward_documents._pdf.lines import Page
from inward_documents._pdf.listings import mark_listings, unmark_typescript
from inward_documents._pdf.margins import drop_running_lines
from inward_documents._pdf.order import in_reading_order, place_field
from inward_documents._pdf.tables.finding import mark_tables
from inward_documents._pdf.writing import page_text
from inward_documents._titles import real_title

_TITLE_LINES = 3


def texts_of(pages: list[Page], outline: Sequence[Entry] = ()) -> list[str]:
    body_size = _body_size(pages)
    drop_running_lines(pages, outline, body_size)
    for page in pages:
        page.lines = in_reading_order(page.lines)
        for field in page.fields:
            place_field(page.lines, field)
    mark_headings(pages, outline, body_size)
    unmark_typescript(pages)
    mark_tables(pages)
    for page in pages:
        mark_listings(page)
    return join_broken_words([page_text(page, n) for n, page in enumerate(pages, start=1)])


def title_on(page: Page) -> str | None:
    """The lines in the largest type, if that stands out."""
    worded = [line for line in page.lines if sum(map(str.isalpha, line.text)) > 3]
    largest = max((line.size for line in worded), default=0)
    if largest < 1.15 * _body_size([page]):
        return None
    texts = [line.text for line in worded if line.size > largest - 0.5]
    return real_title(" ".join(texts[:_TITLE_LINES]))


def _body_size(pages: list[Page]) -> float:
    characters = Counter[float]()
    for piece in (piece for page in pages for line in page.lines for piece in line.pieces):
        characters[piece.size] += len(piece.text)
    return max(characters, key=characters.__getitem__, default=0)
