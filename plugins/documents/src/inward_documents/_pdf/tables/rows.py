"""A page's pieces by their height, and what a piece says of itself."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

from attrs import define, evolve

from inward_documents._pdf.lines import Line, Piece, Word

UNIT = re.compile(
    r"""(?ix)
    \( [^()]{0,30} \b in \s (?:thousands|millions|billions) [^()]{0,100} \) |
    \b in \s (?:thousands|millions|billions) (?: \s of \s \w+ )? |
    \( [$€£] \s? (?:'?000s?|m|bn) \)
    """
)

_CURRENCY = re.compile(r"[A-Z]{0,2}[$€£¥₹]")
_SUFFIX = re.compile(r"\)?%?\)?")
_FIGURE = re.compile(
    r"""(?x)
    [A-Z]{0,2} [$€£¥₹]? \s? [-+\u2212(]? [$€£¥₹]?
    (?: \.? \d [\d.,'\s]*+ | [-\u2013\u2014]+ )
    [)%\s€£KMBx*]*+ (?: \^[^^]+\^ )? |
    \d+ (?: \.\d+ \s )? (?! st|nd|rd|th ) [a-z]{2,6}
    """
)
_YEAR = r"(?:19|20)\d\d"
_DATE = re.compile(
    rf"(?:[^\W\d]+\.? \d\d?,? |\d\d? [^\W\d]+\.? |Q\d |FY ?)?{_YEAR}(?: ?\^[^^]+\^)?"
)
_MARKER = re.compile(r"[^\w\s]|\^.*\^|[(\[]?(\d{1,2}|[a-zA-Z]|[ivx]+)[.)\]]|\d+(\.\d+)+\.?|o")
_LEADER = re.compile(r"(?: ?\.){4,}")


def is_figure(text: str) -> bool:
    return bool(_FIGURE.fullmatch(text))


def is_currency(text: str) -> bool:
    return bool(_CURRENCY.fullmatch(text))


def is_date(text: str) -> bool:
    return bool(_DATE.fullmatch(text))


def is_value(text: str) -> bool:
    """A figure that would not name a column, as a year would."""
    return is_figure(text) and not is_date(text)


@define(eq=False)
class Row:
    """The `cells` on one baseline, made of the page's `sources`. `drawn` has each one's turn."""

    cells: list[Piece]
    sources: list[Piece]
    drawn: list[int]
    is_heading: bool = False
    top: float = 0
    size: float = 0

    @property
    def text(self) -> str:
        return " ".join(cell.text for cell in self.cells)

    @property
    def has_values(self) -> bool:
        return any(is_value(cell.text) for cell in self.cells[1:])

    @property
    def is_item(self) -> bool:
        """Of a list, or a numbered title or footnote."""
        if len(self.cells) != 2:
            return False
        marker, text = self.cells
        return marker.size < 0.8 * text.size or bool(_MARKER.fullmatch(marker.text))

    @property
    def has_columns(self) -> bool:
        return len(self.cells) > 1 and not self.is_item

    @property
    def is_in_contents(self) -> bool:
        values = sum(is_value(cell.text) for cell in self.cells[1:])
        return values < 2 and any(_LEADER.search(piece.text) for piece in self.sources)


def rows_of(lines: Sequence[Line]) -> list[Row]:
    pieces = [(piece, line) for line in lines for piece in line.pieces]
    rows: list[Row] = []
    for turn, (piece, line) in sorted(enumerate(pieces), key=lambda item: item[1][0].baseline):
        if not rows or not _are_level(rows[-1].sources[0], piece):
            rows.append(Row([], [], []))
        rows[-1].sources.append(piece)
        rows[-1].drawn.append(turn)
        rows[-1].is_heading |= bool(line.level)
    for row in rows:
        row.cells = with_signs_joined(sorted(row.sources, key=lambda piece: piece.left))
        row.size = max(row.sources, key=lambda piece: len(piece.text)).size
        row.top = row.sources[-1].baseline - 0.85 * row.size
    return rows


def _are_level(upper: Piece, lower: Piece) -> bool:
    is_raised = upper.size < 0.8 * lower.size
    return lower.baseline - upper.baseline <= (0.5 if is_raised else 0.35) * lower.size


def words_of(piece: Piece) -> list[Word]:
    return piece.words or [Word(piece.text, piece.left, piece.right)]


def parted(piece: Piece, starts: Iterable[int]) -> Iterator[Piece]:
    """The piece, cut before the words with those indexes."""
    words = words_of(piece)
    if not (starts := list(starts)):
        yield evolve(piece)
        return
    texts = piece.text.split(" ", len(words) - 1)  # with any sign that has joined them
    for start, end in pairwise([0, *starts, len(words)]):
        own, text = words[start:end], " ".join(texts[start:end])
        yield evolve(piece, text=text, left=own[0].left, right=own[-1].right, words=own)


def with_signs_joined(pieces: list[Piece]) -> list[Piece]:
    """A currency sign joins its figure, also from afar, and the cell lies where the figure does."""
    if len(pieces) == 1:
        return pieces
    apart = [part for piece in pieces for part in parted(piece, _around_figures(piece))]
    signs_lead = _do_signs_lead(apart)
    cells: list[Piece] = []
    sign = ""
    for piece, following in zip(apart, [*apart[1:], None], strict=True):
        text, is_sign = _LEADER.sub("", piece.text), is_currency(piece.text)
        if is_sign and signs_lead and following and is_figure(following.text):
            sign = text
            if following.left - piece.right < 0.45 * piece.size:
                following.left = piece.left
        elif cells and is_figure(cells[-1].text) and (is_sign or _SUFFIX.fullmatch(text)):
            cells[-1].text += f" {text}" if is_sign else text
        elif (
            cells
            and piece.size < 0.8 * cells[-1].size
            and piece.left < cells[-1].right + piece.size
        ):
            cells[-1].text += f"^{text}^"
        elif text:
            cells.append(evolve(piece, text=sign + text, words=piece.words * (text == piece.text)))
            sign = ""
    return cells or pieces


def _do_signs_lead(pieces: list[Piece]) -> bool:
    """A row writes all its signs one way. In `12,00 €` the first one is close behind a figure."""
    for before, piece in pairwise(pieces):
        if is_currency(piece.text):
            is_close = piece.left - before.right < 0.45 * piece.size
            return is_currency(pieces[0].text) or not (is_close and is_figure(before.text))
    return True


def _around_figures(piece: Piece) -> Iterator[int]:
    """In a piece of nothing but figures and their signs, where a word stands for itself."""
    words = piece.words

    def is_sign(word: Word) -> bool:
        return is_currency(word.text) or bool(_SUFFIX.fullmatch(word.text))

    if all(is_sign(word) or is_figure(word.text) for word in words):
        for number, (before, word) in enumerate(pairwise(words), start=1):
            is_apart = word.left - before.right > 0.45 * piece.size and not piece.is_code
            if is_apart or is_sign(before) or is_sign(word):
                yield number
    elif words[-1].text == "$":
        yield len(words) - 1
