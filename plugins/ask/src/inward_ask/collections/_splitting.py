"""Splits a text at headings and paragraphs, so that an edit moves as few boundaries as can be.

Each earlier part that is still there word for word stays a part. Only the text between is split.
"""

import re
from bisect import bisect
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from blake3 import blake3

from inward_ask.collections._tables import Table, Tables

KEY_CHARACTERS = 64
_MAX_RIVALS = 64  # earlier parts with the same key, among which a match is looked for

HEADING = re.compile(
    r"^(?:(?P<marks>#{1,6}) +(?P<atx>.+)|(?P<underlined>\S.*)\n(?P<rule>[=~-]){3,}$)", re.MULTILINE
)
PARAGRAPH = re.compile(r"\n[ \t]*\n|\f")
ENTRY = re.compile(r"[ \t]*(?:[*`]{0,2}--?[A-Za-z0-9]|[^\s#>|][^\n.:]{0,40}: \S)")
"""Opens the paragraph of an option, or of a term with its definition."""

_FENCE = re.compile("^```", re.MULTILINE)
_LINE_END = re.compile(r"\n")
_QUOTED_OR_LINE_END = re.compile(r'(?<![^,;\t|\n])"(?:[^"]|"")*+"?|\n')
_LESSER_BREAKS = (
    re.compile(r"(?<=[.!?:。！？])[ \t]*\n"),  # noqa: RUF001 - ends a line, and likely a paragraph
    re.compile(r"(?<=[.!?])\s|(?<=[。！？])"),  # noqa: RUF001
    _LINE_END,
    re.compile(r"\s"),
)
_WORD_START = re.compile(r"(?<=[\s。！？])\S")  # noqa: RUF001
_NOT_SPACE = re.compile(r"\S")
_HAS_HASH_COMMENTS = re.compile(
    r"(?i)(\.(pyi?|sh|bash|zsh|rb|pl|r|jl|ps1|tf|nix|mk|cmake|ya?ml|toml|conf|cfg|ini|csv|tsv)"
    r"|makefile|dockerfile)(\.gz)?$"
)
_MAX_HEADING = 200


class Span(NamedTuple):
    start: int
    end: int


class Heading(NamedTuple):
    start: int
    end: int
    title: str
    level: int


class Earlier(NamedTuple):
    """A part of the last split: its first characters, its length and its hash."""

    key: str
    length: int
    hash: str

    @classmethod
    def of(cls, text: str) -> "Earlier":
        return cls(text[:KEY_CHARACTERS], len(text), hash_of(text))


def hash_of(text: str) -> str:
    return blake3(text.encode()).hexdigest(16)


def split(
    text: str, size: int, earlier: Iterable[Earlier] = (), tables: Tables | None = None
) -> list[Span]:
    """Parts of about `size` bytes and at most twice that, without the white space between them."""
    earlier, tables = list(earlier), tables or Tables(text)
    known = {part.hash for part in earlier}
    kept = [Span(0, 0), *_still_there(text, earlier), Span(len(text), len(text))]
    spans: list[Span] = []
    for before, after in pairwise(kept):
        gap = trim(text, Span(before.end, after.start))
        is_scrap = (
            0 < gap.end - gap.start < size // 8 and hash_of(text[gap.start : gap.end]) not in known
        )
        if is_scrap and spans and not HEADING.match(text, gap.start):
            gap = Span(spans.pop().start, gap.end)  # a sentence that was added to a part's end
        spans += cut(text, gap, size, tables)
        if after.end > after.start:
            spans.append(after)
    return spans


def cut(text: str, span: Span, size: int, tables: Tables) -> Iterator[Span]:
    """Split a stretch afresh."""
    start, end = trim(text, span)
    while start < end:
        sample = text[start : min(end, start + 2 * size)]
        characters = max(1, size * len(sample) // len(sample.encode()))
        stop = _next_break(text, start, end, characters, tables)
        yield trim(text, Span(start, stop))
        start = trim(text, Span(stop, end)).start


def headings_in(text: str, name: str) -> list[Heading]:
    """Those of a file of that name. In code, a `#` opens a comment."""
    if _HAS_HASH_COMMENTS.search(name):
        return []
    fences = [fence.start() for fence in _FENCE.finditer(text)]
    return [
        Heading(
            *found.span(),
            (found["atx"] or found["underlined"]).strip()[:_MAX_HEADING],
            _level_of(found),
        )
        for found in HEADING.finditer(text)
        if not bisect(fences, found.start()) % 2
    ]


def _level_of(heading: re.Match[str]) -> int:
    return len(heading["marks"]) if heading["marks"] else "=-~".index(heading["rule"]) + 1


def numbers_of(
    span: tuple[int, int], text: str, mark: str, of_text: Sequence[int] | None
) -> tuple[int, ...] | None:
    """A span's first and last line or page, from those of its text, which `mark` divides.

    They are counted from the end, since the text may start with a header that was put there.
    """
    if not of_text:
        return None
    return tuple(max(of_text[0], of_text[1] - text.count(mark, at)) for at in span)


def trim(text: str, span: Span) -> Span:
    first = _NOT_SPACE.search(text, *span)
    start, end = first.start() if first else span.end, span.end
    while end > start and text[end - 1].isspace():
        end -= 1
    return Span(start, end)


def _next_break(text: str, start: int, end: int, size: int, tables: Tables) -> int:
    least, usual, most = (min(end, start + int(size * factor)) for factor in (0.25, 1.5, 2))
    heading = HEADING.search(text, least, most)
    if heading and start < heading.start() <= usual and not _in_code(text, start, heading.start()):
        return heading.start()
    if usual == end:
        return end
    left = end - start
    aim = start + left // round(left / size)  # so that the last part is no scrap

    def breaks(pattern: re.Pattern[str], limit: int) -> list[int]:
        """The nearest first."""
        found = (match.end() for match in pattern.finditer(text, least, limit))
        return sorted((at for at in found if at > start), key=lambda at: abs(at - aim))

    # A paragraph stays whole if it can, even in a part that is larger than usual.
    paragraphs = breaks(PARAGRAPH, most)
    clean = [at for at in paragraphs if not _parts_what_belongs(text, start, at, tables)]
    if sum(bool(ENTRY.match(text, at)) for at in clean) > len(clean) / 2:
        clean = [at for at in clean if ENTRY.match(text, at)]  # the others go on with a definition
    whole = next(iter([*clean, *[end] * (most == end), *paragraphs]), None)
    if not whole and (table := tables.at(aim)):
        ends = (at for at in row_ends(text, table, start, most) if at > least)
        whole = min(ends, key=lambda at: abs(at - aim), default=None)
    return whole or next((at for pattern in _LESSER_BREAKS for at in breaks(pattern, usual)), aim)


def _parts_what_belongs(text: str, start: int, at: int, tables: Tables) -> bool:
    """Whether a break there would cut code, or take a table or list from what introduces it."""
    if text[at - 1] == "\f":
        return False
    is_announced = text[max(start, at - 8) : at].rstrip().endswith(":")
    return is_announced or tables.is_in_caption(at) or _in_code(text, start, at)


def _in_code(text: str, start: int, at: int) -> bool:
    return len(_FENCE.findall(text, start, at)) % 2 == 1


def row_ends(text: str, table: Table, start: int, end: int) -> Iterator[int]:
    pattern = _QUOTED_OR_LINE_END if table.has_quotes else _LINE_END
    found = pattern.finditer(text, max(start, table.start), min(end, table.end))
    return (match.end() for match in found if match[0] == "\n")


def _still_there(text: str, earlier: list[Earlier]) -> Iterator[Span]:
    by_key = defaultdict[str, dict[int, set[str]]](lambda: defaultdict(set))
    for part in earlier:
        if part.length in by_key[part.key] or len(by_key[part.key]) < _MAX_RIVALS:
            by_key[part.key][part.length].add(part.hash)
    at = _NOT_SPACE.search(text) if earlier else None
    while at:
        start = at.start()
        for length, hashes in by_key.get(text[start : start + KEY_CHARACTERS], {}).items():
            if hash_of(text[start : start + length]) in hashes:
                yield Span(start, start + length)
                at = _NOT_SPACE.search(text, start + length)
                break
        else:
            at = _WORD_START.search(text, start + 1)
