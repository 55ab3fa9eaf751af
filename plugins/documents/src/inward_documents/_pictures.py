"""The text in a photograph, a screenshot or a scan. A TIFF may have many pages."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from inward.documents import DocumentError, DocumentText, Reading, Section
from inward_documents import _ocr
from inward_documents._limits import check_size
from inward_documents._pdf.layout import texts_of, title_on

if TYPE_CHECKING:
    from PIL.Image import Image

MAX_PIXELS = 150_000_000
_ICON_SIDE = 100
_FEWEST_CHARACTERS = 4  # fewer are seen in any texture


def read(path: Path, *, reading: Reading) -> DocumentText:
    if not _ocr.is_installed():
        raise DocumentError(
            f"{path} is a picture.", recovery=_ocr.how_to_install(), code="E_NO_READER"
        )
    from PIL import Image

    pages = []
    with Image.open(path) as picture:
        check_size(path, picture.width * picture.height, MAX_PIXELS, "pixels")
        count = getattr(picture, "n_frames", 1) if picture.format == "TIFF" else 1
        for index in range(count if max(picture.size) >= _ICON_SIDE else 0):
            reading.progress(f"Recognizing the text of {path.name}", index, count, unit="pages")
            pages.append(_ocr.page_of(partial(_on_paper, picture, index), index, reading))
    if sum(len(line.text) for page in pages for line in page.lines) < _FEWEST_CHARACTERS:
        raise DocumentError(
            f"{path} is a picture in which OCR found no text.",
            recovery="Name a file that holds some text.",
            code="E_NO_TEXT",
        )
    title, section = title_on(pages[0]), Section(0, page=1 if count > 1 else None, is_ocr=True)
    return DocumentText("\n\f".join(texts_of(pages)), title=title, sections=(section,))


def _on_paper(picture: "Image", index: int) -> "Image":
    """What is transparent would otherwise turn black."""
    from PIL import Image

    picture.seek(index)
    (seen := picture.convert("RGBA")).thumbnail((_ocr.LONGEST_SIDE, _ocr.LONGEST_SIDE))
    return Image.alpha_composite(Image.new("RGBA", seen.size, "white"), seen)
