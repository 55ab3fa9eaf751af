"""Finds a text's tables, so that they are cut between rows and each piece gets the header."""

import csv
import re
from bisect import bisect
from collections import Counter
from collections.abc import Iterator
from itertools import islice, takewhile
from typing import NamedTuple

_MARKDOWN = re.compile(
    r"^(?P<header>(?=.*\|).+\n(?=.*\|)(?=.*-)[ \t|:-]+\n)(?:(?=.*\|).+\n?)++", re.MULTILINE
)
_SEPARATED = re.compile(r"(?i)\.(csv|tsv|tab)(\.gz)?$")
_UNIT = re.compile(
    r"(?i)\([^()\n]{0,40}\b(?:thousands|millions|billions)\b[^()\n]{0,80}\)"
    r"|\bin (?:thousands|millions|billions)\b"
    r"(?: of (?:\w+ )?(?:dollars|euros|pounds|shares)|(?! of))"
)
_CAPTION_CHARACTERS, _CAPTION_LINES = 300, 3
_SAMPLE_CHARACTERS = 1 << 15
_MAX_HEADER_CHARACTERS = 4000


class Table(NamedTuple):
    """Its rows lie from `start` to `end`. If it `has_quotes`, a row may take several lines.

    Its `caption` is the short lines above it, and `unit` is as they give it: "(in millions)".
    """

    start: int
    end: int
    header: str
    has_quotes: bool = False
    unit: str = ""
    caption: str = ""


class Tables:
    """Those of a Markdown text, or the one that a file of separated values is."""

    def __init__(self, text: str, name: str = "") -> None:
        if _SEPARATED.search(name):
            self._all = _separated_values(text)
        else:
            self._all = list(_in_markdown(text)) if "|" in text else []

    def __iter__(self) -> Iterator[Table]:
        return iter(self._all)

    def at(self, position: int) -> Table | None:
        """The table among whose rows that position lies."""
        index = bisect(self._all, position, key=lambda table: table.start) - 1
        return self._all[index] if index >= 0 and position < self._all[index].end else None

    def is_in_caption(self, position: int) -> bool:
        """Whether a table follows so soon that the text before that position may introduce it."""
        index = bisect(self._all, position, key=lambda table: table.start)
        is_after_table = index > 0 and position - self._all[index - 1].end <= 2
        following = [] if is_after_table else self._all[index : index + 1]
        return any(t.start - len(t.header) - position < _CAPTION_CHARACTERS for t in following)

    def header_for(self, position: int) -> str:
        """What a piece that starts there must repeat."""
        if not (table := self.at(position)) or len(table.header) > _MAX_HEADER_CHARACTERS:
            return ""
        return f"{table.unit}\n\n{table.header}" if table.unit else table.header


def _in_markdown(text: str) -> Iterator[Table]:
    last_end = 0
    for found in _MARKDOWN.finditer(text):
        above = text[max(last_end, found.start() - _CAPTION_CHARACTERS) : found.start()]
        unit, last_end = "".join(_UNIT.findall(above)[-1:]), found.end()
        lines = takewhile(_is_title, filter(None, map(str.strip, reversed(above.splitlines()))))
        caption = " ".join(reversed(list(islice(lines, _CAPTION_LINES))))
        yield Table(found.end("header"), last_end, found["header"], unit=unit, caption=caption)


def _is_title(line: str) -> bool:
    return len(line) <= _CAPTION_CHARACTERS // 2 and not line.endswith(".") and line[0] != "#"


def _separated_values(text: str) -> list[Table]:
    """The header is the first row that is about as full as the rest. A title may be above it."""
    lines = [f"{line}\n" for line in text[:_SAMPLE_CHARACTERS].split("\n")]
    separator = max(",;\t|", key=lambda mark: sum(mark in line for line in lines[:50]))
    reader = csv.reader(lines, delimiter=separator)
    rows = [(sum(bool(cell.strip()) for cell in row), reader.line_num) for row in reader]
    [(usual, _)] = Counter(filled for filled, _ in rows if filled).most_common(1) or [(1, 0)]
    first = 0
    for filled, last in rows:
        if 2 * filled > usual:
            start = sum(map(len, lines[:last]))
            return [Table(start, len(text), "".join(lines[first:last]), has_quotes=True)]
        first = last
    return []
