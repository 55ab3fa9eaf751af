"""What stands on a page, in points from its top left corner."""

from attrs import define


@define(eq=False)
class Piece:
    """Words with no wide gap between them."""

    text: str
    left: float
    right: float
    top: float
    bottom: float
    size: float

    def is_level_with(self, other: "Piece | Line") -> bool:
        overlap = min(self.bottom, other.bottom) - max(self.top, other.top)
        return overlap > 0.4 * min(self.bottom - self.top, other.bottom - other.top)


@define(eq=False)
class Line:
    """Pieces side by side. A heading has a `level`."""

    pieces: list[Piece]
    level: int = 0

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
    """`is_scanned` says that it is a picture, with at most a stamp or watermark as text."""

    lines: list[Line]
    height: float
    is_scanned: bool = False
    is_garbled: bool = False
