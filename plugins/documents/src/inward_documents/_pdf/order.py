"""Reading order. Most programs draw in that order, so it changes only where it is clearly wrong."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from statistics import median

from inward_documents._pdf.lines import Line, Piece
from inward_documents._pdf.right_to_left import LETTER

_FEWEST_LINES = 3  # of a column
_SENTENCE_END = re.compile(r"[^\W\d][)\"”]?[.!?](\s|$)|[。！？]")  # noqa: RUF001
_LABEL_END = (":", "_", "：")  # noqa: RUF001


def in_reading_order(lines: list[Line]) -> list[Line]:
    """Columns one after the other, also if they were drawn across, or the wrong one first."""
    ordered: list[list[Line]] = []
    for block in _blocks(list(_untangled(_with_late_values(lines)))):
        place = len(ordered)
        while place and _is_column_before(block, ordered[place - 1]):
            place -= 1
        ordered.insert(place, block)
    return [line for block in ordered for line in block]


def place_field(lines: list[Line], field: Piece) -> None:
    """Put a field's value beside its label, or else under the line above it."""
    if beside := [line for line in lines if field.is_level_with(line)]:
        line = min(beside, key=lambda line: max(line.left - field.right, field.left - line.right))
        field.size, field.top, field.bottom = line.size, line.top, line.bottom
        if LETTER.search(line.text):
            line.pieces.insert(sum(piece.right > field.right for piece in line.pieces), field)
        else:
            line.pieces.insert(sum(piece.left < field.left for piece in line.pieces), field)
    elif above := [line for line in lines if line.top < field.top]:
        label = min(above, key=lambda line: field.top - line.top + abs(line.left - field.left) / 8)
        lines.insert(lines.index(label) + 1, Line([field]))
    else:
        lines.insert(0, Line([field]))


def _with_late_values(lines: list[Line]) -> list[Line]:
    """A form that was printed or flattened draws its values after all of its labels."""
    kept: list[Line] = []
    labels: dict[int, Line] = {}
    for line in lines:
        heights = range(int(line.top), int(line.top) + min(int(line.bottom - line.top), 50) + 1)
        label = next((labels[height] for height in heights if height in labels), None)
        if label and label.left < line.left and len(line.text) < 40:
            label.pieces += line.pieces
            del labels[int(label.top + label.bottom) // 2]
            continue
        kept.append(line)
        if line.text.endswith(_LABEL_END) and len(line.text) < 40:
            labels[int(line.top + line.bottom) // 2] = line
    return kept


def _untangled(lines: list[Line]) -> Iterator[Line]:
    """Lines that run across columns of prose become each column's own. A table's rows stay."""
    start = 0
    while start < len(lines):
        end, gutter = _run_with_gutter(lines, start)
        run, start = lines[start:end], end
        if len(run) < _FEWEST_LINES:
            yield from run
            continue
        left = [Line(own) for line in run if (own := [p for p in line.pieces if p.left < gutter])]
        right = [Line(own) for line in run if (own := [p for p in line.pieces if p.left >= gutter])]
        if _is_prose(left) and _is_prose(right):
            yield from left
            yield from _untangled(right)
        else:
            yield from run


def _run_with_gutter(lines: list[Line], start: int) -> tuple[int, float]:
    """Where the lines end that leave one of the first line's gaps free, and that gap's middle."""
    pieces = sorted(lines[start].pieces, key=lambda piece: piece.left)
    best = start + 1, 0.0
    for before, after in pairwise(pieces):
        low, high, end = before.right, after.left, start + 1
        while end < len(lines) and lines[end].top > lines[end - 1].top:
            others = lines[end].pieces
            lower = max([low, *(p.right for p in others if p.left < low)])
            higher = min([high, *(p.left for p in others if p.left >= low)])
            if higher - lower < before.size / 2:
                break
            low, high, end = lower, higher, end + 1
        if end > best[0]:
            best = end, (low + high) / 2
    return best


def _is_prose(lines: Sequence[Line]) -> bool:
    """Its sentences run on from line to line, as the cells of a table do not."""
    texts = [line.text for line in lines]
    if len(texts) < _FEWEST_LINES or median(map(len, texts)) < 12:
        return False
    running_on = sum(
        not (line[-1] in ".!?。" or following[0].isupper() or following[0].isdigit())
        for line, following in pairwise(texts)
    )
    return 3 * running_on >= len(texts) - 1 and any(map(_SENTENCE_END.search, texts))


def _blocks(lines: list[Line]) -> list[list[Line]]:
    """Runs of lines that go down the page, one under the other."""
    blocks: list[list[Line]] = []
    for line in lines:
        last = blocks[-1][-1] if blocks else None
        if last and line.top > last.top and line.left < last.right and last.left < line.right:
            blocks[-1].append(line)
        else:
            blocks.append([line])
    return blocks


def _is_column_before(block: list[Line], other: list[Line]) -> bool:
    if min(len(block), len(other)) < _FEWEST_LINES:
        return False
    is_beside = block[0].top < other[-1].bottom and other[0].top < block[-1].bottom
    first, second = (other, block) if LETTER.search(block[0].text) else (block, other)
    is_before = median(line.right for line in first) < median(line.left for line in second)
    return is_beside and is_before and _is_prose(block) and _is_prose(other)
