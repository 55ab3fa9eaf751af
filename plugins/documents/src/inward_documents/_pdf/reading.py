"""The text of a PDF. A form feed parts the pages."""

import re
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from itertools import accumulate, groupby
from pathlib import Path
from typing import Any

import pypdfium2
from attrs import evolve
from pypdfium2 import raw

from inward.documents import DocumentError, DocumentText, Reading, Section
from inward_documents import _ocr
from inward_documents._limits import MAX_FILE_BYTES, check_size, protected
from inward_documents._pdf.damage import Streams
from inward_documents._pdf.extraction import extract
from inward_documents._pdf.headings import Entry
from inward_documents._pdf.layout import texts_of, title_on
from inward_documents._pdf.lines import Page
from inward_documents._titles import real_title

MAX_PAGES = 20_000


def read(path: Path, *, reading: Reading) -> DocumentText:
    with closing(_open(path)) as pdf:
        check_size(path, len(pdf), MAX_PAGES, "pages")
        check_size(path, path.stat().st_size, 2 * MAX_FILE_BYTES, "bytes")
        warnings = list(_about_file(pdf))
        if pdf.get_formtype() != raw.FORMTYPE_XFA_FULL:
            pdf.init_forms()
        pages = []
        for index in range(len(pdf)):
            reading.progress(f"Reading {path.name}", index, len(pdf), unit="pages")
            pages.append(_extract(pdf, index))
        warnings += _about_damage(path, pdf, pages)
        if _ocr.is_installed():
            _recognize(path, pdf, pages, reading)
        outline, stated = list(_outline(pdf)), real_title(pdf.get_metadata_value("Title"))
    _refuse_if_scanned(path, pages)
    title = stated or (title_on(pages[0]) if pages else None)
    texts = texts_of(pages, outline)
    return DocumentText(
        "\n\f".join(texts),
        warnings=(*_about_pages(pages), *warnings),
        title=title,
        sections=tuple(_sections(pages, texts)),
    )


def _open(path: Path) -> pypdfium2.PdfDocument:
    try:
        return pypdfium2.PdfDocument(path)
    except pypdfium2.PdfiumError as error:
        if error.err_code != raw.FPDF_ERR_PASSWORD:
            raise
        raise protected(path) from None


def _extract(pdf: pypdfium2.PdfDocument, index: int) -> Page:
    try:
        with closing(pdf[index]) as page:
            return extract(page)
    except pypdfium2.PdfiumError:
        return Page([], 0, is_damaged=True)


def _recognize(path: Path, pdf: pypdfium2.PdfDocument, pages: list[Page], reading: Reading) -> None:
    """Letters that have no names can still be seen."""
    due = [index for index, page in enumerate(pages) if page.is_scanned or page.is_garbled]
    for done, index in enumerate(due):
        reading.progress(f"Recognizing the text of {path.name}", done, len(due), unit="pages")
        typed = pages[index]
        seen = _ocr.page_of(partial(_rendered, pdf, index, typed.is_garbled), index, reading)
        if seen.lines:
            kept = [] if typed.is_garbled else typed.lines
            lines = sorted([*kept, *seen.lines], key=lambda line: line.top)
            pages[index] = evolve(seen, lines=lines, is_damaged=typed.is_damaged)
        elif seen.is_garbled or typed.lines:
            typed.is_scanned, typed.is_garbled = False, typed.is_garbled or seen.is_garbled


def _rendered(pdf: pypdfium2.PdfDocument, index: int, with_text: bool) -> Any:
    """Typed text is known already, and better than OCR would know it."""
    with closing(pdf[index]) as page:
        for text in () if with_text else page.get_objects([raw.FPDF_PAGEOBJ_TEXT]):
            raw.FPDFPageObj_SetIsActive(text, False)
        scale = min(_ocr.DOTS_PER_INCH / 72, _ocr.LONGEST_SIDE / max(page.get_size()))
        return page.render(scale).to_pil()


def _outline(pdf: pypdfium2.PdfDocument) -> Iterator[Entry]:
    for bookmark in pdf.get_toc():
        index = target.get_index() if (target := bookmark.get_dest()) else None
        if index is not None and index < len(pdf):
            yield Entry(bookmark.get_title(), bookmark.level + 1, index)


def _sections(pages: list[Page], texts: list[str]) -> Iterator[Section]:
    starts = accumulate((len(text) + 2 for text in texts), initial=0)
    was_ocr = None
    for number, (page, start) in enumerate(zip(pages, starts, strict=False), start=1):
        if page.is_ocr != was_ocr and (was_ocr is not None or any(p.is_ocr for p in pages)):
            yield Section(start, page=number, is_ocr=page.is_ocr)
        was_ocr = page.is_ocr


def _refuse_if_scanned(path: Path, pages: list[Page]) -> None:
    """Pictures whose captions differ are no scan."""
    texts = {re.sub(r"\d", "", " ".join(line.text for line in page.lines)) for page in pages}
    is_all_pictures = all(page.is_scanned or not page.lines for page in pages)
    if is_all_pictures and len(texts - {""}) <= 1 and any(page.is_scanned for page in pages):
        raise DocumentError(
            f"{path} has no text: it seems to be a scanned document.",
            recovery="OCR found none either." if _ocr.is_installed() else _ocr.how_to_install(),
            code="E_SCANNED_PDF",
        )


def _about_file(pdf: pypdfium2.PdfDocument) -> Iterator[str]:
    if pdf.get_formtype() == raw.FORMTYPE_XFA_FULL:
        yield "It is an XFA form, whose content was not read. Print it to a new PDF."
    if attachments := pdf.count_attachments():
        yield f"Files that are attached to it were not read: {attachments:,}."


def _about_damage(path: Path, pdf: pypdfium2.PdfDocument, pages: list[Page]) -> Iterator[str]:
    streams = None if raw.FPDF_GetSecurityHandlerRevision(pdf) >= 0 else Streams(path)
    blank = [n for n, page in enumerate(pages) if page.is_blank]
    for index in streams.damaged_pages(pdf, blank) if streams else ():
        pages[index].is_damaged = True
    if damaged := [n for n, page in enumerate(pages, start=1) if page.is_damaged]:
        yield f"It is damaged, and text may be missing or wrong on these pages: {_ranges(damaged)}."
    elif streams and streams.damaged:
        yield "It is damaged, and some of its text may be missing."


def _about_pages(pages: list[Page]) -> Iterator[str]:
    if scanned := [n for n, page in enumerate(pages, start=1) if page.is_scanned]:
        if _ocr.is_installed():
            yield f"Pages that are pictures, in which OCR found no text: {_ranges(scanned)}."
        else:
            yield f"Scanned pages were not read: {_ranges(scanned)}. {_ocr.how_to_install()}"
    if garbled := [n for n, page in enumerate(pages, start=1) if page.is_garbled]:
        yield f"Pages whose letters are unnamed or unknown may be read wrongly: {_ranges(garbled)}."


def _ranges(numbers: list[int]) -> str:
    runs = ([n for _, n in run] for _, run in groupby(enumerate(numbers), lambda p: p[1] - p[0]))
    spans = [f"{run[0]}-{run[-1]}" if run[1:] else str(run[0]) for run in runs]
    return ", ".join(spans[:12]) + (", ..." if spans[12:] else "")
