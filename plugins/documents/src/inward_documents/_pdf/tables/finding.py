"""Finds the tables of a document, and puts each in the place of its lines."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain, pairwise
from statistics import median

from inward_documents._pdf.lines import Line, Page, Piece
from inward_documents._pdf.right_to_left import LETTER
from inward_documents._pdf.tables.grid import Table, table_of
from inward_documents._pdf.tables.records import Layout, part_at_columns
from inward_documents._pdf.tables.rows import UNIT, Row, rows_of
from inward_documents._tables import markdown_rows

_INTRODUCES = re.compile(r"(?i)(\S+ ){4}.*(\b(follows?|following|below)\b.*:|\.)$")
_LINES_ABOVE = 6  # in which the unit is looked for
_WIDEST_STEP = 3.6  # from one line of a table to the next, in the type's size


def mark_tables(pages: Sequence[Page]) -> None:
    unfinished: Table | None = None
    tops = set[str]()
    for page in pages:
        last, unfinished = unfinished, None
        running, tops = tops, {line.text for line in page.lines[:3]}
        if not any(len(line.pieces) > 1 for line in page.lines):
            continue
        for flow in list(_flows(page.lines)):
            rows, floor = rows_of(flow), 0
            for run in chain.from_iterable(map(_under_each_header, _runs(rows))):
                goes_on = last and _opens_page(run, rows, running)
                table = table_of(run, page.rules, last if goes_on else None)
                if table and not any(LETTER.search(row.text) for row in table.rows):
                    start, end = rows.index(table.rows[0]), rows.index(table.rows[-1]) + 1
                    _add_unit(table, rows[max(floor, start - _LINES_ABOVE) : start])
                    _replace(page, table)
                    floor, unfinished = end, table if end == len(rows) else None
            last = None


def _opens_page(run: list[Row], rows: list[Row], running: set[str]) -> bool:
    """Only what has opened the page before may stand above it, or the word that it goes on."""
    first = next((row for row in run if row.has_columns), run[-1])
    above = rows[: rows.index(first)]
    return all(row.text in running or "continued" in row.text.lower() for row in above)


def _flows(lines: list[Line]) -> Iterator[list[Line]]:
    """The columns of a page that is set in columns."""
    start = 0
    for number, (before, line) in enumerate(pairwise(lines), start=1):
        is_far_up = before.top - line.top > 12 * line.size and line.left > before.left
        if is_far_up and median(len(each.text) for each in lines[number : number + 9]) > 25:
            yield lines[start:number]
            start = number
    yield lines[start:]


def _runs(rows: Sequence[Row]) -> Iterator[list[Row]]:
    """Lines with columns, and the short ones among and around them."""
    run: list[Row] = []
    wide: list[Row] = []
    for row in rows:
        is_far = bool(run) and row.top - run[-1].top > _WIDEST_STEP * max(row.size, run[-1].size)
        is_foreign = row.is_in_contents or (row.is_heading and len(row.cells) < 3)
        if is_far or is_foreign or (wide and _is_prose(row, run[-1], wide)):
            if wide:
                yield run
            run, wide = [], []
        if not is_foreign:
            run.append(row)
            wide += [row] if row.has_columns else []
    if wide:
        yield run


def _is_prose(row: Row, above: Row, wide: Sequence[Row]) -> bool:
    """Whether it runs from the first column into the second, or is a sentence that is set off."""
    if row.has_columns or UNIT.fullmatch(row.text):
        return False
    own = row.cells[-1]
    is_set_off = row.top - above.top > 1.9 * row.size and own.left < wide[-1].cells[0].right
    if is_set_off and _INTRODUCES.match(row.text):
        return True

    def crosses(first: Piece, second: Piece, *others: Piece) -> bool:
        if row.is_item:
            return not own.overlaps(second) or any(map(own.overlaps, (first, *others)))
        starts_in_first = own.left < (first.left + second.left) / 2 - row.size
        return starts_in_first and own.right > second.left + row.size

    return all(crosses(*each.cells) for each in wide[-3:])


def _under_each_header(run: list[Row]) -> Iterator[list[Row]]:
    """Figures under a second header must not get the names of the first."""
    part_at_columns([row for row in run if row.has_columns])
    layout, start, last_values = Layout(run), 0, None
    for number, row in enumerate(run):
        if last_values is not None and layout.opens_header(row):
            yield run[start : last_values + 1]
            start, last_values = last_values + 1, None
        elif row.has_values:
            last_values = number
    yield run[start:]


def _add_unit(table: Table, above: Sequence[Row]) -> None:
    """In the header, it goes with each piece into which the table is cut."""
    text = " ".join(row.text for row in above)
    last_sentence = text.rfind(". ")
    units = [u[0] for u in UNIT.finditer(text) if u[0][0] == "(" or u.start() > last_sentence]
    if units and not any(map(UNIT.search, table.names)):
        table.names[0] = f"{table.names[0]} ({units[-1].strip('()')})".strip()


def _replace(page: Page, table: Table) -> None:
    taken = {piece for row in table.rows for piece in row.sources}
    first, last = table.rows[0], table.rows[-1]
    left, right = table.columns[0].left, table.columns[-1].right
    frame = Piece("", left, right, first.top, last.top + last.size, first.size)
    place = next(n for n, line in enumerate(page.lines) if taken & set(line.pieces))
    page.lines.insert(place, Line([frame], block=markdown_rows([table.names, *table.body])))
    for line in page.lines:
        line.pieces = [piece for piece in line.pieces if piece not in taken]
    page.lines = [line for line in page.lines if line.pieces]
