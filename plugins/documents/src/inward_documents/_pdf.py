"""The text of a PDF, through PDFium. A form feed parts the pages."""

import threading
from contextlib import closing
from pathlib import Path

import pypdfium2
from pypdfium2 import raw

from inward.internalize import DocumentError

MAX_PAGES = 20_000
_SOFT_HYPHENS = dict.fromkeys(map(ord, "\x02\xad\ufffe"))  # as PDFium marks a word's line break
_pdfium = threading.Lock()  # it is not thread-safe


def read(path: Path) -> str:
    with _pdfium, closing(_open(path)) as pdf:
        if len(pdf) > MAX_PAGES:
            raise DocumentError(
                f"{path} has {len(pdf):,} pages; the limit is {MAX_PAGES:,}.",
                recovery="Split it into smaller files.",
            )
        pages = [_read_page(pdf[index]) for index in range(len(pdf))]
    if not any(pages):
        raise DocumentError(
            f"{path} has no text: it seems to be a scanned document.",
            recovery="Add a text layer with an OCR program, such as ocrmypdf.",
            code="E_SCANNED_PDF",
        )
    # A scanned page among others is not left out in silence.
    return "\n\f".join(
        f"[Page {number} is an image with no text.]" if text is None else text
        for number, text in enumerate(pages, start=1)
    )


def _open(path: Path) -> pypdfium2.PdfDocument:
    try:
        return pypdfium2.PdfDocument(path)
    except pypdfium2.PdfiumError as error:
        if error.err_code != raw.FPDF_ERR_PASSWORD:
            raise
        raise DocumentError(
            f"{path} is protected by a password.", recovery="Save a copy without the password."
        ) from None


def _read_page(page: pypdfium2.PdfPage) -> str | None:
    """The page's text, or `None` if it has an image instead."""
    with closing(page), closing(page.get_textpage()) as layer:
        text: str = layer.get_text_range().translate(_SOFT_HYPHENS).strip()
        return None if not text and any(page.get_objects([raw.FPDF_PAGEOBJ_IMAGE])) else text
