"""The text in a photograph, a screenshot or a scan. A TIFF may have many pages."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from inward.documents import DocumentError, DocumentText, Reading, Section
from inward_documents import _ocr
from inward_documents._limits import check_size
from inward_documents._pdf.layout import texts_of, title_on
from inward_documents._pdf.lines import Page

if TYPE_CHECKING:
    from PIL.Image import Image

MAX_PIXELS = 150_000_000
_ICON_SIDE = 100
_ILLEGIBLE = "OCR could not make out much of it. It knows Latin letters, Chinese and Japanese."
_FEWEST_CHARACTERS = 4  # fewer are seen in any texture


def read(path: Path, *, reading: Reading) -> DocumentText:
    if not _ocr.is_installed():
        raise DocumentError(
            f"{path} is a picture.", recovery=_ocr.how_to_install(), code="E_NO_READER"
        )
    from PIL import Image

    pages: list[Page] = []
    with Image.open(path) as picture:
        check_size(path, picture.width * picture.height, MAX_PIXELS, "pixels")
        count = getattr(picture, "n_frames", 1) if picture.format == "TIFF" else 1
        for index in range(count if max(picture.size) >= _ICON_SIDE else 0):
            picture.seek(index)
            for piece in _pieces_of(picture):
                reading.progress(f"Recognizing the text of {path.name}", index, count, unit="pages")
                pages.append(_ocr.page_of(partial(_on_paper, piece), len(pages), reading))
    warnings = [_ILLEGIBLE] if any(page.is_garbled for page in pages) else []
    characters = sum(len(line.text) for page in pages for line in page.lines)
    if characters < _FEWEST_CHARACTERS and not warnings:
        raise DocumentError(
            f"{path} is a picture in which OCR found no text.",
            recovery="Name a file that holds some text.",
            code="E_NO_TEXT",
        )
    title, section = title_on(pages[0]), Section(0, page=1 if count > 1 else None, is_ocr=True)
    text = ("\n\f" if count > 1 else "\n").join(texts_of(pages))
    return DocumentText(text, warnings=warnings, title=title, sections=(section,))


def _pieces_of(picture: "Image") -> Iterator["Image"]:
    """A long screenshot would shrink past reading, so it is cut where a row is plainest."""
    top, (width, height) = 0, picture.size
    step = max(_ocr.LONGEST_SIDE, 2 * width)
    while height - top > step:
        rows = range(top + step // 2, top + step // 2 + _ICON_SIDE)
        bottom = min(rows, key=lambda y: picture.crop((0, y, width, y + 1)).entropy())
        yield picture.crop((0, top, width, bottom))
        top = bottom
    yield picture.crop((0, top, width, height)) if top else picture


def _on_paper(picture: "Image") -> "Image":
    """What is transparent would otherwise turn black, and sixteen bits of grey white."""
    from PIL import Image

    if picture.mode.startswith("I"):
        picture = picture.convert("I").point(lambda shade: shade / 256)
    (seen := picture.convert("RGBA")).thumbnail((_ocr.LONGEST_SIDE, _ocr.LONGEST_SIDE))
    return Image.alpha_composite(Image.new("RGBA", seen.size, "white"), seen)
