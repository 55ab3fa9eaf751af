"""A table's columns."""

import re
from bisect import bisect
from collections.abc import Iterable, Sequence
from itertools import pairwise
from operator import attrgetter

from attrs import define, field

from inward_documents._pdf.lines import Piece
from inward_documents._pdf.tables.rows import Row, is_currency


@define(eq=False)
class Column:
    left: float
    right: float
    cells: list[Piece] = field(factory=list)

    @property
    def is_aligned(self) -> bool:
        """Most of its cells share their middle or an edge. Words and figures may each have one."""
        size = self.cells[0].size
        slacks = {"left": size / 2, "middle": size / 2, "right": size}  # a bracket may hang out
        left, middle, right = (self._most_alike(edge, slack) for edge, slack in slacks.items())
        mixed = len(left | right) if min(len(left), len(right)) > 1 else 0
        return max(len(left), len(middle), len(right), 0.8 * mixed) > 0.7 * len(self.cells)

    def _most_alike(self, edge: str, slack: float) -> set[Piece]:
        cells = sorted(self.cells, key=attrgetter(edge))
        places = list(map(attrgetter(edge), cells))
        spans = (range(n, bisect(places, place + slack)) for n, place in enumerate(places))
        return {cells[n] for n in max(spans, key=len)}

    def distance(self, cell: Piece) -> float:
        """Below 0 if the two overlap."""
        return max(self.left - cell.right, cell.left - self.right)

    def add(self, cell: Piece) -> None:
        self.left, self.right = min(self.left, cell.left), max(self.right, cell.right)
        self.cells.append(cell)


def columns_of(body: Sequence[Row], header: Sequence[Row]) -> tuple[list[Column], list[Piece]]:
    """Also gives the cells that reach over several. The fullest rows have the first say."""
    columns: list[Column] = []
    spanning = []
    for row in sorted(body, key=lambda row: -len(row.cells)):
        for cell in (cell for cell in row.cells if not is_currency(cell.text)):
            touched = [column for column in columns if column.distance(cell) < 0]
            if touched[1:]:
                spanning.append(cell)
            elif touched:
                touched[0].add(cell)
            else:
                columns.append(Column(cell.left, cell.right, [cell]))
    columns.sort(key=lambda column: column.left)
    _join_halves(columns, spanning, body, header)
    for cell in list(spanning):
        if len(touched := [column for column in columns if column.distance(cell) < 0]) == 1:
            touched[0].add(cell)
            spanning.remove(cell)
    return columns, spanning


def _join_halves(
    columns: list[Column], spanning: list[Piece], body: Sequence[Row], header: Sequence[Row]
) -> None:
    """Indented labels, or words at the left and figures at the right, look like two columns."""
    row_of = {cell: row for row in body for cell in row.cells}
    stacks = stacks_of(header)
    named = len(stacks) + bool(stacks and lacks_label(stacks[0][0], columns))
    pairs = sorted(pairwise(list(columns)), key=lambda pair: pair[1].left - pair[0].right)
    for first, second in pairs:
        if first not in columns or second not in columns:
            continue
        if {row_of[cell] for cell in first.cells} & {row_of[cell] for cell in second.cells}:
            continue
        is_bridged = any(max(first.distance(c), second.distance(c)) < 0 for c in spanning)
        is_indent = first is columns[0] and second.left - first.left < 4 * body[0].size
        is_surplus = max(len(row.cells) for row in body) <= named < len(columns)
        if is_surplus or (named != len(columns) and (is_bridged or is_indent)):
            columns.remove(second)
            for cell in second.cells:
                first.add(cell)


def stacks_of(header: Sequence[Row]) -> list[list[Piece]]:
    """A header's cells that stand over each other, from the left."""
    stacks: list[list[Piece]] = []
    for cell in sorted((c for row in header for c in row.cells), key=lambda cell: cell.left):
        if not stacks or not any(map(cell.overlaps, stacks[-1])):
            stacks.append([])
        stacks[-1].append(cell)
    return stacks


def lacks_label(first: Piece, columns: Sequence[Column]) -> bool:
    """Whether a row's first cell is past the first column. A long label may reach under it."""
    labels = columns[0]
    return first.left > min(labels.right, (labels.left + labels.right) / 2 + 3 * first.size)


def add_blank_columns(columns: list[Column], header: Sequence[Row]) -> None:
    """A column may have a name and nothing else."""
    names = max(header, key=lambda row: len(row.cells)).cells
    if len(names) > len(columns):
        blank = [name for name in names if all(c.distance(name) > 0 for c in columns)]
        blank.sort(key=lambda name: -min(column.distance(name) for column in columns))
        columns += (Column(n.left, n.right) for n in blank[: len(names) - len(columns)])
        columns.sort(key=lambda column: column.left)


def joined(lines: Iterable[str]) -> str:
    """A cell's lines. A narrow column breaks them after any hyphen, dash or slash."""
    return re.sub(r"(?<=\w[-\u2013/])\n", "", "\n".join(lines)).replace("\n", " ")
