"""What stands on a page, in points from its top left corner."""

from typing import NamedTuple

from attrs import define, field


class Rule(NamedTuple):
    height: float
    left: float
    right: float


class Word(NamedTuple):
    text: str
    left: float
    right: float


@define(eq=False)
class Piece:
    """Words with no wide gap between them. The places of its `words` may be unknown."""

    text: str
    left: float
    right: float
    top: float
    bottom: float
    size: float
    words: list[Word] = field(factory=list)
    is_bold: bool = False
    is_code: bool = False

    @property
    def middle(self) -> float:
        return (self.left + self.right) / 2

    @property
    def baseline(self) -> float:
        return self.bottom - (self.bottom - self.top) * 0.25 / 1.1

    def overlaps(self, other: "Piece") -> bool:
        return self.left < other.right and other.left < self.right

    def is_level_with(self, other: "Piece | Line") -> bool:
        overlap = min(self.bottom, other.bottom) - max(self.top, other.top)
        return overlap > 0.4 * min(self.bottom - self.top, other.bottom - other.top)


@define(eq=False)
class Line:
    """Pieces side by side. A heading has a `level`. A table or a listing stands as one `block`."""

    pieces: list[Piece]
    level: int = 0
    block: str = ""

    @property
    def text(self) -> str:
        return " ".join(piece.text for piece in self.pieces)

    @property
    def left(self) -> float:
        return min(piece.left for piece in self.pieces)

    @property
    def right(self) -> float:
        return max(piece.right for piece in self.pieces)

    @property
    def top(self) -> float:
        return self.pieces[0].top

    @property
    def bottom(self) -> float:
        return self.pieces[0].bottom

    @property
    def size(self) -> float:
        return min(piece.size for piece in self.pieces)


@define
class Page:
    """`is_scanned` says that it is a picture, with at most a stamp or watermark as text.

    `fields` have what was filled in on it. Its `rules` are taken only if it may have a table.
    """

    lines: list[Line]
    height: float
    is_scanned: bool = False
    is_garbled: bool = False
    is_blank: bool = False
    is_damaged: bool = False
    is_ocr: bool = False
    fields: list[Piece] = field(factory=list)
    rules: list[Rule] = field(factory=list)
