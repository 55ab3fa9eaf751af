"""Hebrew and Arabic, from the order in which they stand to the order in which they are read."""

import re
import unicodedata
from collections.abc import Iterator
from itertools import accumulate

from attrs import evolve

from inward_documents._pdf.lines import Piece

_LETTERS = "\u0590-\u065f\u066e-\u06ef\u06fa-\u08ff\ufb1d-\ufdff\ufe70-\ufefc"
LETTER = re.compile(f"[{_LETTERS}]")
_OTHER_LETTER = re.compile(f"[^\\W\\d_{_LETTERS}]")
_RIGHT_TO_LEFT_RUN = re.compile(f"[{_LETTERS}](?:[\\W\\d]*[{_LETTERS}])*")
_OTHER = f"[^\\W_{_LETTERS}]"
# Words with what stands between them, or one number.
_LEFT_TO_RIGHT_RUN = re.compile(
    f"{_OTHER_LETTER.pattern}(?:[^\\w(){_LETTERS}]*{_OTHER})*|[$€£₪]?\\d(?:[.,:/-]?\\d)*%?"
)
_SHAPED = re.compile("[\ufb1d-\ufdff\ufe70-\ufefc]+")
_BRACKETED = {
    r" (\1)": re.compile(r" ?[()] ?([^()]*?) ?[()]"),
    r" [\1]": re.compile(r" ?[\[\]] ?([^\[\]]*?) ?[\[\]]"),
}


def in_logical_order(letters: list[Piece], *, gap: float) -> list[Piece]:
    """The pieces of one line, from its single letters. They are parted where there is a `gap`."""
    pieces = list(_visual_pieces(letters, gap))
    whole = "".join(piece.text for piece in pieces)
    is_right_to_left = 2 * len(LETTER.findall(whole)) >= len(_OTHER_LETTER.findall(whole))
    for piece in pieces:
        text = piece.text
        text = _reversed(text) if is_right_to_left else _RIGHT_TO_LEFT_RUN.sub(_turned, text)
        piece.text = _SHAPED.sub(lambda run: unicodedata.normalize("NFKC", run[0]), text)
    return pieces[::-1] if is_right_to_left else pieces


def _visual_pieces(letters: list[Piece], gap: float) -> Iterator[Piece]:
    marks = [letter for letter in letters if unicodedata.combining(letter.text)]
    bases = [p for p in letters if not unicodedata.combining(p.text) and not p.text.isspace()]
    for mark in marks if bases else ():  # before its letter, so that it ends up behind it
        middle = mark.left + mark.right
        base = min(bases, key=lambda letter: abs(letter.left + letter.right - middle))
        base.text = mark.text + base.text
    # PDFium knows which letters make a word. Their boxes may overlap, or leave small gaps.
    word_of = dict(zip(letters, accumulate(p.text.isspace() for p in letters), strict=True))
    piece, word = None, 0
    for letter in sorted(bases, key=lambda letter: letter.left):
        if piece and (space := letter.left - piece.right) < gap:
            is_new_word, word = word_of[letter] != word or space > gap / 2, word_of[letter]
            piece.text += f" {letter.text}" if is_new_word else letter.text
            piece.right = max(piece.right, letter.right)
            continue
        if piece:
            yield piece
        piece, word = evolve(letter), word_of[letter]
    if piece:
        yield piece


def _turned(run: re.Match[str]) -> str:
    return _reversed(run[0])


def _reversed(visual: str) -> str:
    text = _LEFT_TO_RIGHT_RUN.sub(lambda run: run[0][::-1], visual)[::-1]
    # Some programs record a bracket by its meaning, and others by its mirrored shape.
    for bracketed, pattern in _BRACKETED.items():
        text = pattern.sub(bracketed, text)
    return re.sub(r"(?<=[)\]])(?=\w)", " ", text).strip()
