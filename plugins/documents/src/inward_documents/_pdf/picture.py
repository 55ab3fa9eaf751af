"""A page as a picture, with a quote marked."""

import gzip
import io
import re
from collections.abc import Iterator
from contextlib import closing
from difflib import SequenceMatcher
from pathlib import Path
from typing import Any

import pypdfium2
from PIL import ImageDraw

_LONGER_SIDE = 1600  # pixels, whatever the page's size
_MARKER = 255, 214, 0, 96
_WORD = re.compile(r"\w+")
_LEAST_WORDS = 3


def picture(path: Path, page_number: int, quote: str) -> bytes:
    content = gzip.decompress(path.read_bytes()) if path.suffix.lower() == ".gz" else path
    with closing(pypdfium2.PdfDocument(content)) as document:
        page = document[page_number - 1]
        bitmap = page.render(scale=_LONGER_SIDE / max(page.get_size()))
        image, pixel_at = bitmap.to_pil().convert("RGB"), bitmap.get_posconv(page).to_bitmap
        pen = ImageDraw.Draw(image, "RGBA")
        for left, bottom, right, top in _boxes_of(quote, page.get_textpage()):
            xs, ys = zip(pixel_at(left, top), pixel_at(right, bottom), strict=True)
            pen.rectangle((min(xs) - 2, min(ys) - 4, max(xs) + 2, max(ys) + 4), _MARKER)
    image.save(file := io.BytesIO(), "PNG")
    return file.getvalue()


def _boxes_of(quote: str, text: Any) -> Iterator[tuple[float, float, float, float]]:
    """By runs of words, since the quote has lost its hyphens, and a row has gained its bars."""
    characters = (pypdfium2.raw.FPDFText_GetUnicode(text, n) for n in range(text.count_chars()))
    words = list(_WORD.finditer("".join(map(chr, characters))))
    ours, theirs = _WORD.findall(quote.casefold()), [word[0].casefold() for word in words]
    runs = SequenceMatcher(None, ours, theirs, autojunk=False).get_matching_blocks()
    least = max(1, min(_LEAST_WORDS, max(run.size for run in runs)))
    for run in (run for run in runs if run.size >= least):
        start, end = words[run.b].start(), words[run.b + run.size - 1].end()
        yield from map(text.get_rect, range(text.count_rects(start, end - start)))
