"""Makes a table of some lines, if their structure is sure. A wrong column is worse than none."""

from collections.abc import Sequence

from attrs import frozen

from inward_documents._pdf.lines import Piece, Rule
from inward_documents._pdf.tables.columns import (
    Column,
    add_blank_columns,
    columns_of,
    joined,
)
from inward_documents._pdf.tables.names import names_of
from inward_documents._pdf.tables.records import Layout, Record, is_bold
from inward_documents._pdf.tables.rows import Row, is_currency, is_value

_MOST_COLUMNS = 60


@frozen
class Table:
    """It stands for these `rows` of the page. `names` are all empty if it has no header."""

    rows: list[Row]
    columns: list[Column]
    names: list[str]
    body: list[list[str]]


def table_of(rows: Sequence[Row], rules: Sequence[Rule], unfinished: Table | None) -> Table | None:
    """`unfinished` is the table that has ended the page before, if these lines open a page."""
    if not any(row.has_columns for row in rows):
        return None
    layout = Layout(rows)
    records = _trimmed(layout.records(rows), layout)
    if len(rows[0].cells) > _MOST_COLUMNS or not records:
        return None
    length = layout.header_length(records)
    if unfinished and (table := _continued(unfinished, records, length, layout)):
        return table
    header, body = _flat(records[:length]), records[length:]
    if not _is_enough(records[:length], body, layout) or not (
        columns := _sure_columns(body, header)
    ):
        return None
    if header:
        add_blank_columns(columns, header)
    if (names := names_of(columns, header, rules)) is None:
        return None
    cells = [_cells_of(record, columns) for record in body]
    return Table(_flat(records), columns, names, cells)


def _continued(former: Table, records: list[Record], length: int, layout: Layout) -> Table | None:
    first = records[0]
    is_repeated = all(any(c.text in name for name in former.names) for c in first[0].cells)
    if length and (is_repeated or is_bold(first) or layout.has_figures):
        return None
    columns = [Column(column.left, column.right) for column in former.columns]
    for cell in (cell for row in _flat(records) if row.has_columns for cell in row.cells):
        if sum(column.distance(cell) < 0 for column in columns) > 1:
            return None
        nearest = min(columns, key=lambda column: column.distance(cell))
        if nearest.distance(cell) > cell.size:
            return None
    for row in _flat(records):
        if len({_index_of(cell, columns) for cell in row.cells}) < len(row.cells):
            return None
    cells = [_cells_of(record, columns) for record in records]
    if 3 * sum(not any(own) for own in zip(*cells, strict=True)) >= len(columns):
        return None
    return Table(_flat(records), columns, former.names, cells)


def _trimmed(records: list[Record], layout: Layout) -> list[Record]:
    """Without the titles above it and the notes below."""
    wide = [
        number
        for number, record in enumerate(records)
        if _width(record) > 1 and (record[0].has_values or not record[0].is_item)
    ]
    valued = [number for number in wide if layout.has_values(records[number])]
    if not (layout.has_figures and valued):
        return records[wide[0] : wide[-1] + 1] if wide else []
    start = valued[0]
    for number in reversed(range(start)):
        record, below = records[number], records[number + 1][0]
        cells = [cell for row in record for cell in row.cells]
        is_title = len(cells) == 1 and start < valued[0] and cells[0].size > 1.15 * below.size
        if is_title or below.top - record[-1].top > 3 * below.size:
            break
        if number in wide or all(c.left > layout.second_column - 5 * c.size for c in cells):
            start = number
        elif start < valued[0] or any(cell.right > layout.second_column for cell in cells):
            break  # only between the header and the figures may a label stand alone
    return records[start : wide[-1] + 1]


def _width(record: Record) -> int:
    """Whether 1 or more is all that counts. Cells that are centred in height share no line."""
    cells = [cell for row in record for cell in row.cells]
    return 1 + (max(cell.left for cell in cells) > min(cell.right for cell in cells))


def _is_enough(header: Sequence[Record], body: Sequence[Record], layout: Layout) -> bool:
    """Lists, forms, listings and indexes line up too."""
    full = [record for record in body if _width(record) > 1]
    rows = _flat(full)
    if not rows or all(row.is_item or len(row.cells) == 1 for row in rows):
        return False
    if all(cell.is_code for row in rows for cell in row.cells):
        return False
    if not header and all(row.cells[0].text.endswith(":") for row in rows):
        return False
    widest = max(len(row.cells) for row in (*_flat(header), *rows))
    if 2 * sum(any(map(layout.has_label, record)) for record in full) <= len(full):
        return False  # the figures of a chart
    if layout.has_figures and header:
        return len(full) > 1 or sum(is_value(c.text) for row in rows for c in row.cells) > 1
    if layout.has_figures:
        return len(full) >= 3 and not _are_page_numbers([row.cells[-1].text for row in rows])
    if layout.is_drawn_by_columns:
        return False
    if header and is_bold(header[0]) and not all(map(is_bold, full)):
        return len(full) + widest > 3
    return widest >= 3 and len(full) >= 3 and len(full) > 0.7 * len(body)


def _are_page_numbers(texts: list[str]) -> bool:
    return all(map(str.isdecimal, texts)) and texts == sorted(texts, key=lambda t: t.zfill(9))


def _sure_columns(body: Sequence[Record], header: Sequence[Row]) -> list[Column] | None:
    full = [row for record in body if _width(record) > 1 for row in record]
    columns, spanning = columns_of(full, header)
    is_sure = (
        1 < len(columns) <= _MOST_COLUMNS
        and len(spanning) <= 0.03 * sum(len(row.cells) for row in full)
        and all(column.is_aligned for column in columns[1:])
        and (columns[0].is_aligned or not all(is_value(cell.text) for cell in columns[0].cells))
        and not any(_has_two_values(record, column) for record in body for column in columns)
    )
    return columns if is_sure else None


def _has_two_values(record: Record, column: Column) -> bool:
    own = [cell.text for row in record for cell in row.cells if column.distance(cell) < 0]
    return len(own) > 2 and all(map(is_value, own))


def _cells_of(record: Record, columns: Sequence[Column]) -> list[str]:
    """A label that stands alone in its row is about all the columns."""
    lines: list[list[str]] = [[] for _ in columns]
    is_label = _width(record) == 1 and sum(c.distance(record[0].cells[0]) < 0 for c in columns) != 1
    for cell in (cell for row in record for cell in row.cells):
        lines[0 if is_label else _index_of(cell, columns)].append(cell.text)
    return [joined(own) for own in lines]


def _index_of(cell: Piece, columns: Sequence[Column]) -> int:
    """The first column that it touches, or else the nearest. A sign is for the figure after it."""
    if is_currency(cell.text):
        return next((n for n, column in enumerate(columns) if column.right > cell.left), -1)
    return min(range(len(columns)), key=lambda n: max(0, columns[n].distance(cell)))


def _flat(records: Sequence[Record]) -> list[Row]:
    return [row for record in records for row in record]
