"""Takes a page's words, with their places, out of PDFium."""

import math
import re
from collections.abc import Iterator
from contextlib import closing
from ctypes import c_double

import pypdfium2
from pypdfium2 import raw

from inward_documents._pdf.fields import filled_in
from inward_documents._pdf.lines import Line, Page, Piece
from inward_documents._pdf.right_to_left import LETTER, in_logical_order

_BROKEN_WORD = "\x02\ufffe"  # PDFium's marks for a hyphen that ends a line
_LINE = re.compile(f"[^\r\n{_BROKEN_WORD}]+[{_BROKEN_WORD}]?")
_WORD = re.compile(r"\S+")
_LIGATURES = dict(enumerate(["ff", "fi", "fl", "ffi", "ffl", "st", "st"], start=0xFB00))
_AS_READ = _LIGATURES | dict.fromkeys(map(ord, _BROKEN_WORD), "-") | {0: None}
_WIDE_GAP = 0.9  # of the type's size
_WATERMARK_CHARACTERS = 120


def extract(page: pypdfium2.PdfPage) -> tuple[Page, list[Piece]]:
    """The page's lines in the order in which they are drawn, and what was filled in on it."""
    with closing(page.get_textpage()) as layer:
        text = _Text(layer, page)
        lines = list(text.lines())
        fields = [Piece(value, *text.upright(box), size=0) for value, box in filled_in(page)]
        is_scanned = not fields and _is_scanned(page, layer, lines)
        return Page(lines, text.height, is_scanned, text.is_garbled()), fields


class _Text:
    """A page's characters. Places are turned so that most of the text is upright."""

    def __init__(self, layer: pypdfium2.PdfTextPage, page: pypdfium2.PdfPage) -> None:
        self._layer, self._box, self._matrix = layer.raw, raw.FS_RECTF(), raw.FS_MATRIX()
        count = layer.count_chars()
        self._text: str = layer.get_text_range()
        if len(self._text) != count:  # it leaves some out, and the indexes must be true
            codes = (raw.FPDFText_GetUnicode(self._layer, index) for index in range(count))
            self._text = "".join(chr(min(code, 0x10FFFF)) for code in codes)
        self._samples = [word.start() for word in _WORD.finditer(self._text)][::8]
        angles = (raw.FPDFText_GetCharAngle(self._layer, index) for index in self._samples)
        turns = [round(angle / (math.pi / 2)) % 4 for angle in angles]
        self._turns = max(range(4), key=turns.count)
        self._top = 0.0
        _, _, self._top, bottom = self.upright(page.get_bbox())
        self.height = bottom - self._top

    def upright(self, box: tuple[float, ...]) -> tuple[float, float, float, float]:
        """Left, right, top and bottom, from PDF's left, bottom, right and top."""
        left, bottom, right, top = box
        for _ in range(self._turns):
            left, bottom, right, top = -top, left, -bottom, right
        return left, right, -top - self._top, -bottom - self._top

    def is_garbled(self) -> bool:
        """Whether its fonts fail to say which letters their shapes are."""
        unknown = sum(raw.FPDFText_HasUnicodeMapError(self._layer, n) == 1 for n in self._samples)
        return unknown > len(self._samples) / 2

    def lines(self) -> Iterator[Line]:
        for found in _LINE.finditer(self._text):
            is_right_to_left = not found[0].isascii() and LETTER.search(found[0])
            split = self._by_letters if is_right_to_left else self._by_words
            line = None
            for piece in split(*found.span()):
                piece.text = _readable(piece.text)
                if line and piece.is_level_with(line.pieces[-1]):
                    line.pieces.append(piece)
                    continue
                if line:
                    yield line
                line = Line([piece])
            if line:
                yield line

    def _by_words(self, start: int, end: int) -> Iterator[Piece]:
        piece = None
        for word in _WORD.finditer(self._text, start, end):
            left, right = self._place(word.start())[0], self._place(word.end() - 1)[1]
            if piece and piece.left < left < piece.right + _WIDE_GAP * piece.size:
                piece.text, piece.right = f"{piece.text} {word[0]}", right
                last = word.start()
                continue
            if piece:
                piece.size = min(piece.size, self._size(last))
                yield piece
            last = word.start()
            piece = self._piece(word[0], left, right, last)
        if piece:
            piece.size = min(piece.size, self._size(last))
            yield piece

    def _by_letters(self, start: int, end: int) -> Iterator[Piece]:
        """PDFium's own order is wrong for ligatures, and where two directions meet."""
        letters = [self._piece(self._text[n], *self._place(n)[:2], n) for n in range(start, end)]
        yield from in_logical_order(letters, gap=_WIDE_GAP * max(p.size for p in letters))

    def _piece(self, text: str, left: float, right: float, index: int) -> Piece:
        """Its height follows from its baseline, since fonts differ in the room that they claim."""
        x, y, size = c_double(), c_double(), self._size(index)
        raw.FPDFText_GetCharOrigin(self._layer, index, x, y)
        baseline = self.upright((x.value, y.value, x.value, y.value))[2]
        return Piece(text, left, right, baseline - 0.85 * size, baseline + 0.25 * size, size)

    def _place(self, index: int) -> tuple[float, float, float, float]:
        raw.FPDFText_GetLooseCharBox(self._layer, index, box := self._box)
        return self.upright((box.left, box.bottom, box.right, box.top))

    def _size(self, index: int) -> float:
        raw.FPDFText_GetMatrix(self._layer, index, matrix := self._matrix)
        size: float = raw.FPDFText_GetFontSize(self._layer, index)
        return max(1.0, round(abs(size) * math.hypot(matrix.c, matrix.d), 1))


def _readable(text: str) -> str:
    if text.isascii() and text.isprintable():
        return text
    paired = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return paired.translate(_AS_READ)


def _is_scanned(page: pypdfium2.PdfPage, layer: pypdfium2.PdfTextPage, lines: list[Line]) -> bool:
    if sum(map(len, {line.text for line in lines})) > _WATERMARK_CHARACTERS:
        return False
    if lines:
        first = raw.FPDFText_GetTextObject(layer.raw, 0)
        if raw.FPDFTextObj_GetTextRenderMode(first) == raw.FPDF_TEXTRENDERMODE_INVISIBLE:
            return False  # an OCR program has read it
    covered = 0.0
    for image in page.get_objects([raw.FPDF_PAGEOBJ_IMAGE]):
        while image.container:  # its own bounds are in the units of the form around it
            image = image.container  # noqa: PLW2901
        left, bottom, right, top = image.get_bounds()
        covered += (right - left) * (top - bottom)
    return covered > (math.prod(page.get_size()) / 2 if lines else 0)
