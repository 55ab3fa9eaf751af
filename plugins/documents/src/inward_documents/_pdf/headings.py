"""Which lines are headings: those that the outline names, or else those in larger type."""

import re
import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

from inward_documents._pdf.lines import Line, Page

_LARGER = 1.15
_LONGEST = 200
_MOST_LINES = 3


class Entry(NamedTuple):
    """One of the outline's, with the index of its page."""

    title: str
    level: int
    page: int


def mark_headings(pages: list[Page], outline: Sequence[Entry], body_size: float) -> None:
    keys: dict[int, dict[Line, str]] = {}
    for title, level, index in outline:
        lines = pages[index].lines
        if index not in keys:
            keys[index] = {line: key_of(line.text) for line in lines}
        for line in _lines_of(key_of(title), lines, keys[index]):
            line.level = min(level, 6)
    listed = {(line.size, line.level) for page in pages for line in page.lines if line.level}
    deepest = max((level for _, level in listed), default=0)
    large = [
        line
        for page in pages
        for line in page.lines
        if not line.level and line.size >= _LARGER * body_size and _could_be_title(line.text)
    ]
    sizes = sorted({round(line.size) for line in large}, reverse=True)
    for line in large:
        alike = (level for size, level in listed if _LARGER * body_size <= size <= line.size + 0.5)
        line.level = min(alike, default=min(deepest + sizes.index(round(line.size)) + 1, 6))


def _could_be_title(text: str) -> bool:
    is_in_contents = ". . ." in text or "...." in text
    return len(text) <= _LONGEST and sum(map(str.isalpha, text)) > 1 and not is_in_contents


def _lines_of(wanted: str, lines: list[Line], keys: dict[Line, str]) -> list[Line]:
    """The lines that spell a title. Either may have a number in front that the other lacks."""
    found = []
    for start, first in enumerate(lines):
        spelled = ""
        for count, line in enumerate(lines[start : start + _MOST_LINES], start=1):
            spelled += keys[line]
            if line.level or not keys[line] or not wanted.startswith(spelled):
                break
            if spelled == wanted:
                found.append((first.size, -start, count))
    if not found:
        return []
    _, start, count = max(found)
    return lines[-start : -start + count]


def key_of(text: str) -> str:
    """A title's letters, without its number."""
    unnumbered = re.sub(r"^(\w+ (\d+|[A-Z])[.:]?|[A-Z]?[\d.]+|[A-Z]) ", "", text.strip())
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKC", unnumbered).casefold()))
