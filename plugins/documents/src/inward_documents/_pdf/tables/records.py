"""Which lines of a table make one of its rows, and which rows are its header."""

import re
from bisect import bisect
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise

from inward_documents._pdf.lines import Piece
from inward_documents._pdf.tables.rows import (
    UNIT,
    Row,
    is_date,
    is_figure,
    is_value,
    parted,
    with_signs_joined,
    words_of,
)

Record = list[Row]

_RUNS_ON = re.compile(r"(,|\b(and|or|of|to|in|for|from|by|the|with|on))$")
_MOST_HEADER_LINES = 9


class Layout:
    """What the lines of a likely table have in common, before its columns are known."""

    def __init__(self, rows: Sequence[Row]) -> None:
        wide = [row for row in rows if row.has_columns]
        first = next((n for n, row in enumerate(wide) if row.has_values), len(wide))
        cells = [cell.text for row in wide[first:] for cell in row.cells[1:]]
        self.has_figures = sum(map(is_figure, cells)) > 0.4 * len(cells)
        body = wide[first:] if self.has_figures else wide
        fullest = max(body, key=lambda row: len(row.cells))
        left = min(row.cells[0].left for row in body)
        labelled = (row for row in body if row.cells[0].left < left + 3 * row.size)
        self.second_column = min(row.cells[1].left for row in (fullest, *labelled))
        full = (row.cells[0].left + 1 for row in body if len(row.cells) == len(fullest.cells))
        self._label_limit = max((left + self.second_column) / 2, min(max(full), self.second_column))
        turns = sum(max(a.drawn) > min(b.drawn) for a, b in pairwise(wide))
        self.is_drawn_by_columns = len(wide) > 2 and turns == len(wide) - 1
        steps = (b.top - a.top for a, b in pairwise(rows) if self._are_two_records(a, b))
        self._least_step = min(steps, default=0)

    def has_label(self, row: Row) -> bool:
        """Whether it has a cell in the first column."""
        return row.cells[0].left < self._label_limit

    def has_values(self, record: Record) -> bool:
        cells = (cell for row in record for cell in row.cells[self.has_label(row) :])
        return any(is_value(cell.text) for cell in cells)

    def records(self, rows: Sequence[Row]) -> list[Record]:
        records: list[Record] = []
        for number, row in enumerate(rows):
            if records and self._goes_on(records[-1], row, _drawn(rows[number : number + 40])):
                records[-1].append(row)
            else:
                records.append([row])
        return records

    def header_length(self, records: Sequence[Record]) -> int:
        """In records. A table of words has a header unless something speaks against it."""
        stands_out = is_bold(records[0]) and not all(map(is_bold, records[1:4]))
        if not self.has_figures:
            return int(stands_out or not self.has_values(records[0]))
        length = lines = 0
        for record in records:
            lines += len(record)
            if self.has_values(record) or lines > _MOST_HEADER_LINES:
                break
            if self._is_past_header(records[:length], record):
                break
            length += 1
        while length and all(map(self._is_only_a_label, records[length - 1])):
            length -= 1
        is_numbered = len(records[0][0].cells) > 2 and _counts_up(records[0])
        return length or int(stands_out and is_numbered)

    def opens_header(self, row: Row) -> bool:
        """Whether a line amid figures names columns anew."""
        if len(row.cells) == 1 and self.has_label(row):
            return bool(UNIT.fullmatch(row.text))
        names = row.cells[self.has_label(row) :]
        if not self.has_figures or len(names) < 2 or any(is_value(cell.text) for cell in names):
            return False
        return not self.has_label(row) or all(c.is_bold or is_date(c.text) for c in names)

    def _is_only_a_label(self, row: Row) -> bool:
        return len(row.cells) == 1 and self.has_label(row) and not row.text.startswith("(")

    def _is_past_header(self, header: Sequence[Record], record: Record) -> bool:
        def is_full(row: Row) -> bool:
            return row.has_columns and self.has_label(row) and not row.text.startswith("(")

        is_second = any(is_full(row) for each in header for row in each) and any(
            map(is_full, record)
        )
        return is_second and not all(is_date(c.text) or c.is_bold for c in record[0].cells[1:])

    def _are_two_records(self, upper: Row, lower: Row) -> bool:
        is_in_turn = (
            max(upper.drawn) < min(lower.drawn) and lower.cells[0].right < upper.cells[-1].left
        )
        is_apart = lower.top - upper.top > 0.95 * upper.size
        return is_apart and (is_in_turn or _stack_figures(upper, lower) > 1)

    def _goes_on(self, record: Record, row: Row, below: dict[int, Piece]) -> bool:
        """`below` has the pieces from this row on, by their turn."""
        last, drawn = record[-1], _drawn(record)
        step, stacked = row.top - last.top, max(_stack_figures(each, row) for each in record)
        is_interleaved = min(below) < max(drawn) and not self.is_drawn_by_columns
        if not is_interleaved and self._returns(drawn[max(drawn)], below[min(below)]):
            return self._label_goes_on(record, row) and step < 1.7 * row.size
        is_tight = step < min(self._least_step - 0.5, 1.4 * row.size)
        if is_tight and stacked < 2 and not (last.text.endswith(":") and row.has_values):
            return True
        if stacked or step > 1.7 * row.size:
            return False
        if is_interleaved and any(turn - 1 in drawn for turn in row.drawn):
            return True
        if len(row.cells) == 1 and not self.has_label(row):  # the last cell's further lines
            above = (cell for each in record for cell in each.cells)
            return not is_figure(row.text) and any(
                cell.overlaps(row.cells[0]) and not is_value(cell.text) for cell in above
            )
        return self._label_goes_on(record, row)

    def _returns(self, last: Piece, following: Piece) -> bool:
        """Whether the drawing goes back to the first column."""
        is_back = following.left < self._label_limit < last.left
        return is_back and not self.is_drawn_by_columns

    def _label_goes_on(self, record: Record, row: Row) -> bool:
        last = record[-1]
        is_open = row.text[0].islower() or _RUNS_ON.search(last.cells[0].text)
        is_one_cell = len(row.cells) == 1 or all(len(each.cells) == 1 for each in record)
        is_labelled = self.has_label(row) and self.has_label(last)
        return bool(is_open and is_one_cell and is_labelled and not last.text.endswith(":"))


def is_bold(record: Record) -> bool:
    return all(cell.is_bold for row in record for cell in row.cells)


def part_at_columns(rows: Sequence[Row]) -> None:
    """Cells may all but touch. Then the gap between them goes on through the other lines."""
    words = [word for row in rows for cell in row.cells for word in words_of(cell)]
    lefts, rights = sorted(word.left for word in words), sorted(word.right for word in words)
    neighbours = defaultdict[float, list[Piece]](list)
    for before, cell in (pair for row in rows for pair in pairwise(row.cells)):
        neighbours[round(cell.left, 1)].append(before)

    def starts_in(cell: Piece) -> Iterator[int]:
        for number, (before, word) in enumerate(pairwise(cell.words), start=1):
            gap, middle = (word.left - before.right) / cell.size, (before.right + word.left) / 2
            crossing = bisect(lefts, middle) - bisect(rights, middle)
            aligned = sum(
                each.right > cell.left for each in neighbours.get(round(word.left, 1), ())
            )
            is_wide = gap > (0.7 if cell.is_code else 0.45)
            if (is_wide and crossing < 0.25 * len(rows)) or (gap > 0.15 and aligned + is_wide > 1):
                yield number

    for row in rows:
        parts = [part for cell in row.cells for part in parted(cell, starts_in(cell))]
        if len(parts) > len(row.cells):
            row.cells = with_signs_joined(parts)


def _drawn(rows: Sequence[Row]) -> dict[int, Piece]:
    return {turn: piece for row in rows for turn, piece in zip(row.drawn, row.sources, strict=True)}


def _stack_figures(upper: Row, lower: Row) -> int:
    """In how many columns a figure stands under a figure."""
    above = [cell for cell in upper.cells if is_figure(cell.text)]
    return sum(is_value(c.text) and any(map(c.overlaps, above)) for c in lower.cells)


def _counts_up(record: Record) -> bool:
    """Columns may be numbered, as the rounds of a match are."""
    figures = [cell.text for row in record for cell in row.cells if is_value(cell.text)]
    cells = sum(len(row.cells) for row in record)
    numbers = [int(figure) for figure in figures if figure.isdecimal()]
    return 2 < len(numbers) == len(figures) < cells and all(
        a + 1 == b for a, b in pairwise(numbers)
    )
