"""The text of a PDF. A form feed parts the pages."""

import re
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from itertools import groupby, pairwise
from pathlib import Path

import pypdfium2
from pypdfium2 import raw

from inward.documents import DocumentError, DocumentText
from inward_documents._limits import check_size, protected
from inward_documents._pdf.extraction import extract
from inward_documents._pdf.headings import Entry, mark_headings
from inward_documents._pdf.hyphens import join_broken_words
from inward_documents._pdf.lines import Line, Page, Piece
from inward_documents._pdf.margins import drop_running_lines
from inward_documents._pdf.order import in_reading_order, place_field

MAX_PAGES = 20_000
_LIKE_MARKDOWN = re.compile(r"#+ |```|[=~-]{3,}$")
_BROKEN_WORD = re.compile(r"\w[-\u2010\xad]$")
_pdfium = threading.Lock()  # it is not thread-safe


def read(path: Path) -> DocumentText:
    with _pdfium, closing(_open(path)) as pdf:
        check_size(path, len(pdf), MAX_PAGES, "pages")
        is_xfa = pdf.get_formtype() == raw.FORMTYPE_XFA_FULL
        if not is_xfa:
            pdf.init_forms()
        extracted = [_extract(pdf, index) for index in range(len(pdf))]
        outline, attachments = list(_outline(pdf)), pdf.count_attachments()
    pages = [page for page, _ in extracted]
    _refuse_if_scanned(path, pages)

    body_size = _body_size(pages)
    drop_running_lines(pages, outline, body_size)
    for page, fields in extracted:
        page.lines = in_reading_order(page.lines)
        for field in fields:
            place_field(page.lines, field)
    mark_headings(pages, outline, body_size)
    text = "\n\f".join(_page_text(page, number) for number, page in enumerate(pages, start=1))

    warnings = list(_about_pages(pages))
    if is_xfa:
        warnings.append("It is an XFA form, whose content was not read. Print it to a new PDF.")
    if attachments:
        warnings.append(f"Files that are attached to it were not read: {attachments:,}.")
    return DocumentText(join_broken_words(text), warnings=tuple(warnings))


def _open(path: Path) -> pypdfium2.PdfDocument:
    try:
        return pypdfium2.PdfDocument(path)
    except pypdfium2.PdfiumError as error:
        if error.err_code != raw.FPDF_ERR_PASSWORD:
            raise
        raise protected(path) from None


def _extract(pdf: pypdfium2.PdfDocument, index: int) -> tuple[Page, list[Piece]]:
    try:
        with closing(pdf[index]) as page:
            return extract(page)
    except pypdfium2.PdfiumError:
        return Page([], 0, is_garbled=True), []


def _outline(pdf: pypdfium2.PdfDocument) -> Iterator[Entry]:
    for bookmark in pdf.get_toc():
        index = target.get_index() if (target := bookmark.get_dest()) else None
        if index is not None and index < len(pdf):
            yield Entry(bookmark.get_title(), bookmark.level + 1, index)


def _refuse_if_scanned(path: Path, pages: list[Page]) -> None:
    """Pictures whose captions differ are no scan."""
    texts = {re.sub(r"\d", "", " ".join(line.text for line in page.lines)) for page in pages}
    is_all_pictures = all(page.is_scanned or not page.lines for page in pages)
    if is_all_pictures and len(texts - {""}) <= 1 and any(page.is_scanned for page in pages):
        raise DocumentError(
            f"{path} has no text: it seems to be a scanned document.",
            recovery="Add a text layer with an OCR program, such as ocrmypdf.",
            code="E_SCANNED_PDF",
        )


def _body_size(pages: list[Page]) -> float:
    characters = Counter[float]()
    for piece in (piece for page in pages for line in page.lines for piece in line.pieces):
        characters[piece.size] += len(piece.text)
    return max(characters, key=characters.__getitem__, default=0)


def _page_text(page: Page, number: int) -> str:
    pieces = [f"[Page {number} is an image with no text.]\n"] if page.is_scanned else []
    steps = [b.top - a.top for a, b in pairwise(page.lines) if b.top - a.top > a.size / 2]
    usual_step = sorted(steps)[len(steps) // 4] if steps else 0
    for before, line in zip([None, *page.lines], page.lines, strict=False):
        text = line.text
        if before and line.level and line.level == before.level and _is_close(before, line):
            pieces.append(f"\n{text}" if _BROKEN_WORD.search(before.text) else f" {text}")
            continue
        if before:
            pieces.append("\n\n" if _starts_paragraph(before, line, usual_step) else "\n")
        if line.level:  # after a form feed, it would not start a line
            pieces.append(f"{'' if before or number == 1 else chr(10)}{'#' * line.level} {text}")
        else:
            pieces.append(f" {text}" if _LIKE_MARKDOWN.match(text) else text)
    return "".join(pieces).rstrip("\n")


def _is_close(before: Line, line: Line) -> bool:
    return -line.size < line.top - before.top < 1.6 * line.size


def _starts_paragraph(before: Line, line: Line, usual_step: float) -> bool:
    if line.level or before.level:
        return True
    if _BROKEN_WORD.search(before.text):
        return False
    if line.top < before.top:  # the next column
        return before.text.endswith((".", "!", "?"))
    return line.top - before.top > max(1.25 * usual_step, 1.4 * line.size)


def _about_pages(pages: list[Page]) -> Iterator[str]:
    if scanned := [n for n, page in enumerate(pages, start=1) if page.is_scanned]:
        yield f"Scanned pages were not read: {_ranges(scanned)}. An OCR program can add their text."
    if garbled := [n for n, page in enumerate(pages, start=1) if page.is_garbled]:
        yield f"Pages with damage or unnamed letters may be read wrongly: {_ranges(garbled)}."


def _ranges(numbers: list[int]) -> str:
    runs = ([n for _, n in run] for _, run in groupby(enumerate(numbers), lambda p: p[1] - p[0]))
    spans = [f"{run[0]}-{run[-1]}" if run[1:] else str(run[0]) for run in runs]
    return ", ".join(spans[:12]) + (", ..." if spans[12:] else "")
