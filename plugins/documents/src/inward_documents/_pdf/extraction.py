"""Takes a page's words, with their places, out of PDFium."""

import math
import re
from collections.abc import Iterator
from contextlib import closing
from ctypes import c_double, c_int, create_string_buffer
from itertools import groupby

import pypdfium2
from pypdfium2 import raw

from inward_documents._pdf.fields import filled_in
from inward_documents._pdf.lines import Line, Page, Piece, Word
from inward_documents._pdf.right_to_left import LETTER, in_logical_order
from inward_documents._pdf.rules import rules_on
from inward_documents._scripts import script

_BROKEN_WORD = "\x02\ufffe"  # PDFium's marks for a hyphen that ends a line
_LINE = re.compile(f"[^\r\n{_BROKEN_WORD}]+[{_BROKEN_WORD}]?")
_WORD = re.compile(r"\S+")
_LIGATURES = dict(enumerate(["ff", "fi", "fl", "ffi", "ffl", "st", "st"], start=0xFB00))
_AS_READ = _LIGATURES | dict.fromkeys(map(ord, _BROKEN_WORD), "-") | {0: None}
_WIDE_GAP = 0.9  # of the type's size
_SMALLER = 0.9
_WATERMARK_CHARACTERS = 120
_INSIDE_STAMPS = 0.4  # of the height, from the middle; an office stamps a scan's margins
_BOLD = re.compile(rb"(?i)bold|black|heavy|demi|medi\b|[a-z]{2}bx")
_FIXED_WIDTH = re.compile(rb"(?i)mono(?!type)|monl|courier|consol|menlo|typewriter|(cm|sf|x|ec)tt")


def extract(page: pypdfium2.PdfPage) -> Page:
    """The page's lines in the order in which they are drawn, and what was filled in on it."""
    with closing(page.get_textpage()) as layer:
        text = _Text(layer, page)
        lines = text.lines()
        fields = [Piece(value, *text.upright(box), size=0) for value, box in filled_in(page)]
        is_scanned = not fields and _is_scanned(page, layer, lines, text.height)
        rules = (
            rules_on(page, text.upright) if sum(len(line.pieces) > 2 for line in lines) > 1 else []
        )
        if sum(len(line.pieces) > 1 for line in lines) < 2:  # no table will need its words' places
            for piece in (piece for line in lines for piece in line.pieces if not piece.is_code):
                piece.words = []
        return Page(
            lines,
            text.height,
            is_scanned,
            text.is_garbled(),
            is_blank=not raw.FPDFPage_CountObjects(page),
            fields=fields,
            rules=rules,
        )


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
        self._top, self._font = 0.0, create_string_buffer(200)
        self._left, self._right, self._top, bottom = self.upright(page.get_bbox())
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

    def lines(self) -> list[Line]:
        lines: list[Line] = []
        for found in _LINE.finditer(self._text):
            is_right_to_left = not found[0].isascii() and LETTER.search(found[0])
            last = lines[-1].pieces[-1] if lines else None
            start, end = found.span()
            pieces = (
                self._by_letters(start, end)
                if is_right_to_left
                else self._by_words(start, end, last)
            )
            for number, piece in enumerate(pieces):
                goes_on = last and (number or piece.left > last.right) and piece.is_level_with(last)
                if not goes_on:
                    lines.append(Line([]))
                lines[-1].pieces.append(last := piece)
        return lines

    def _by_words(self, start: int, end: int, piece: Piece | None) -> Iterator[Piece]:
        """The first words may join the last `piece`, since PDFium breaks lines at raised type."""
        usual_height, is_first = math.inf, True
        for found in _WORD.finditer(self._text, start, end):
            first, last, text = found.start(), found.end() - 1, _readable(found[0])
            left, _, top, bottom = self._place(first)
            _, right, last_top, last_bottom = self._place(last)
            if not self._is_on_page(left, right, top, bottom):
                continue
            is_near = piece and piece.left < left < piece.right + _WIDE_GAP * piece.size
            if not (piece and is_near) or (is_first and not _goes_on(piece, left, top, bottom)):
                yield (piece := self._piece("", left, right, first))
                usual_height = bottom - top
            if min(bottom - top, last_bottom - last_top) < _SMALLER * usual_height:
                text, usual_height = self._in_other_type(piece, first, last), bottom - top
            is_joined = is_first and bool(piece.words) and left - piece.right < 0.1 * piece.size
            _append(piece, Word(text, left, right), is_joined=is_joined)
            is_first = False

    def _in_other_type(self, piece: Piece, first: int, last: int) -> str:
        """A word whose type changes, with what is raised or lowered in it marked."""
        baseline, text = piece.baseline, ""
        is_bullet = len(piece.text) == 1 and not piece.text.isalnum()

        def shift(index: int) -> int:
            if is_bullet or not 0.45 < self._size(index) / piece.size < _SMALLER:
                return 0
            rise = (baseline - self._baseline(index)) / piece.size
            return (rise > 0.08) - (rise < -0.08)

        is_plain = not (shift(first) or shift(last))
        indexes = range(first, last + 1)
        for direction, own in [(0, indexes)] if is_plain else groupby(indexes, key=shift):
            run = _readable("".join(self._text[index] for index in own))
            text += script(text or piece.text, run, is_raised=direction > 0) if direction else run
        if is_plain:  # a large initial must not make a heading of its line
            piece.size = min(piece.size, self._size(last))
        return text

    def _by_letters(self, start: int, end: int) -> Iterator[Piece]:
        """PDFium's own order is wrong for ligatures, and where two directions meet."""
        letters = [self._piece(self._text[n], *self._place(n)[:2], n) for n in range(start, end)]
        for piece in in_logical_order(letters, gap=_WIDE_GAP * max(p.size for p in letters)):
            if self._is_on_page(piece.left, piece.right, piece.top, piece.bottom):
                piece.text, piece.is_code = _readable(piece.text), False
                yield piece

    def _is_on_page(self, left: float, right: float, top: float, bottom: float) -> bool:
        return left <= self._right and right >= self._left and top <= self.height and bottom >= 0

    def _piece(self, text: str, left: float, right: float, index: int) -> Piece:
        """Its height follows from its baseline, since fonts differ in the room that they claim."""
        size, baseline, flags = self._size(index), self._baseline(index), c_int()
        has_name = raw.FPDFText_GetFontInfo(self._layer, index, self._font, len(self._font), flags)
        font = self._font.value if has_name else b""
        return Piece(
            text,
            left,
            right,
            baseline - 0.85 * size,
            baseline + 0.25 * size,
            size,
            is_bold=bool(_BOLD.search(font)),
            is_code=bool(_FIXED_WIDTH.search(font)),
        )

    def _baseline(self, index: int) -> float:
        raw.FPDFText_GetCharOrigin(self._layer, index, x := c_double(), y := c_double())
        return self.upright((x.value, y.value, x.value, y.value))[2]

    def _place(self, index: int) -> tuple[float, float, float, float]:
        raw.FPDFText_GetLooseCharBox(self._layer, index, box := self._box)
        if not self._turns:  # as in `upright`; most of a reading's time is spent here
            return box.left, box.right, -box.top - self._top, -box.bottom - self._top
        return self.upright((box.left, box.bottom, box.right, box.top))

    def _size(self, index: int) -> float:
        raw.FPDFText_GetMatrix(self._layer, index, matrix := self._matrix)
        size: float = raw.FPDFText_GetFontSize(self._layer, index)
        return max(1.0, round(abs(size) * math.hypot(matrix.c, matrix.d), 1))


def _goes_on(piece: Piece, left: float, top: float, bottom: float) -> bool:
    """Whether a word that PDFium puts on a new line stands right beside that piece."""
    is_level = piece.top - piece.size / 3 < (top + bottom) / 2 < piece.bottom
    return bool(piece.words) and left > piece.right - 1 and is_level


def _append(piece: Piece, word: Word, *, is_joined: bool) -> None:
    if piece.is_code and piece.words:  # prose may open with a word of code
        first = piece.words[0]
        pitches = [(w.right - w.left) / max(1, len(w.text)) for w in (first, word)]
        piece.is_code = math.isclose(*pitches, rel_tol=0.04)
    piece.text += word.text if is_joined or not piece.words else f" {word.text}"
    piece.right = word.right
    if is_joined:
        head = piece.words.pop()
        word = Word(head.text + word.text, head.left, word.right)
    piece.words.append(word)


def _readable(text: str) -> str:
    if text.isascii() and text.isprintable():
        return text
    paired = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return paired.translate(_AS_READ)


def _is_scanned(
    page: pypdfium2.PdfPage, layer: pypdfium2.PdfTextPage, lines: list[Line], height: float
) -> bool:
    body = {line.text for line in lines if abs(line.top - height / 2) < _INSIDE_STAMPS * height}
    if sum(map(len, body)) > _WATERMARK_CHARACTERS:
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
