"""Breaks streamed text between words, before the terminal would break it inside one."""

import re

from rich.cells import cell_len

_LONGEST_WORD = 30


class WordWrapper:
    """Holds back the word in hand until it is known to fit the line."""

    def __init__(self, width: int) -> None:
        self._width, self._column, self._held = width, 0, ""

    def feed(self, text: str) -> str:
        """What can be printed now."""
        *done, self._held = re.split(r"(?<=\S)(?=\s)|(?<=\n)", self._held + text)
        if cell_len(self._held) >= min(
            self._width, _LONGEST_WORD
        ):  # a script without spaces, or an address
            done.append(self._release())
        return "".join(map(self._place, done))

    def flush(self) -> str:
        """The rest."""
        return self._place(self._release())

    def _release(self) -> str:
        held, self._held = self._held, ""
        return held

    def _place(self, piece: str) -> str:
        """`piece` is a word with the spaces before it, or the end of a line."""
        if piece.endswith("\n"):
            self._column = 0
            return "\n"
        length = cell_len(piece.expandtabs())
        if self._column + length > self._width and self._column and piece[:1].isspace():
            self._column = 0
            return f"\n{self._place(piece.lstrip())}"
        self._column = (self._column + length - 1) % self._width + 1 if length else self._column
        return piece
