"""The name that a header gives to each column. One of its cells may speak for several."""

import re
from collections.abc import Sequence
from itertools import pairwise

from inward_documents._pdf.lines import Piece, Rule
from inward_documents._pdf.tables.columns import Column, joined, lacks_label, stacks_of
from inward_documents._pdf.tables.rows import Row, is_date

_ENDED = re.compile(r"(?i)\b(ended|ending)\b")
_PERIOD = re.compile(r"(?i)\b(ended|ending|as of|as at)\b|^[^\W\d]+\.? \d\d?,$")


def names_of(
    columns: Sequence[Column], header: Sequence[Row], rules: Sequence[Rule]
) -> list[str] | None:
    """Stacked cells join, from the top. `None` if the header does not fit the columns."""
    stacks: list[dict[float, str]] = [{} for _ in columns]

    spans: dict[range, range] = {}

    in_turn = _one_over_each(header, columns)

    def names() -> list[str]:
        return [joined(stack[top] for top in sorted(stack)) for stack in stacks]

    # What the fullest rows say tells which columns belong together.
    for row in sorted(
        header, key=lambda row: (_repeats_dates(row), len(row.cells), row.top), reverse=True
    ):
        known = names()
        near = [rule for rule in rules if row.top < rule.height < header[-1].top + 2 * row.size]
        ruled = [_underlined(cell, row, near, columns) for cell in row.cells]
        homes = [
            own or in_turn.get(cell) or _home_of(cell, columns, known)
            for cell, own in zip(row.cells, ruled, strict=True)
        ]
        if is_full := len(row.cells) >= len(columns) - lacks_label(row.cells[0], columns):
            homes = [range(n, n + 1) for n in range(len(columns))][-len(row.cells) :]
        if len(homes) < len(row.cells):
            return None
        if any(left.stop > right.start for left, right in pairwise(homes)):
            return None
        for number, cell in enumerate(row.cells):
            first = homes[number - 1].stop if number else 1
            stop = homes[number + 1].start if homes[number + 1 :] else len(columns)
            if not (ruled[number] or is_full):
                home, free = homes[number], range(first, stop)
                span = spans.get(home)  # the lines of one cell speak for the same columns
                if not span or span[0] not in free or span[-1] not in free:
                    span = _span(cell, home, free, columns, known, is_stacked=cell in in_turn)
                homes[number] = span
                spans |= {home: span} if span != home else {}
            for index in homes[number]:
                stacks[index][row.top] = cell.text
    complete = names()
    return None if _is_muddled(complete) else complete


def _repeats_dates(row: Row) -> bool:
    dates = [cell.text for cell in row.cells if is_date(cell.text)]
    return len(set(dates)) < len(dates)


def _is_muddled(names: Sequence[str]) -> bool:
    """A column has two periods, or none although its year is told apart from another by one."""
    dated = [name for name in names if _ENDED.search(name)]
    bare = [name for name in names if is_date(name) and name.isdecimal()]
    is_doubled = any(len(_ENDED.findall(name)) > 1 for name in dated)
    return is_doubled or any(name.endswith(year) for year in bare for name in dated)


def _one_over_each(header: Sequence[Row], columns: Sequence[Column]) -> dict[Piece, range]:
    """If the header has as many stacks as there are columns, their order is enough."""
    stacks = stacks_of(header)
    first = int(bool(stacks) and lacks_label(stacks[0][0], columns))
    if first + len(stacks) != len(columns):
        return {}
    return {c: range(n, n + 1) for n, stack in enumerate(stacks, start=first) for c in stack}


def _underlined(
    cell: Piece, row: Row, rules: Sequence[Rule], columns: Sequence[Column]
) -> range | None:
    """The columns that the next rule below reaches over, if that rule is the cell's own."""
    under = (
        r
        for r in rules
        if r.height > cell.bottom - cell.size / 3 and r.left < cell.middle < r.right
    )
    if not (rule := min(under, default=None)):
        return None
    if sum(rule.left < each.middle < rule.right for each in row.cells) > 1:
        return None
    reached = [n for n, c in enumerate(columns) if rule.left < (c.left + c.right) / 2 < rule.right]
    return range(reached[0], reached[-1] + 1) if reached and reached[0] else None


def _home_of(cell: Piece, columns: Sequence[Column], known: Sequence[str]) -> range:
    """The columns that a header's cell touches, or else the nearest."""
    touched = [n for n, column in enumerate(columns) if column.distance(cell) < 0]
    first = int(lacks_label(cell, columns))
    touched = [n for n in touched if n >= first]
    if touched[1:] and (not all(known[n] for n in touched) or touched[0] == 0):
        touched = [min(touched, key=lambda n: columns[n].distance(cell))]
    if not touched:
        touched = [min(range(first, len(columns)), key=lambda n: columns[n].distance(cell))]
    return range(touched[0], touched[-1] + 1)


def _span(
    cell: Piece,
    home: range,
    free: range,
    columns: Sequence[Column],
    known: Sequence[str],
    *,
    is_stacked: bool,
) -> range:
    """The columns that a header's cell speaks for."""
    if home.start == 0 or not known[home.start]:
        return home
    is_period = bool(_PERIOD.search(cell.text)) or _is_dated(known[home.start])
    is_repeated = known.count(known[home.start]) > 1 and any(map(str.isdigit, cell.text))
    is_beside = len(home) > 1 or (columns[home.start].distance(cell) > 0 and not is_stacked)
    if not (is_period or is_repeated or is_beside):
        return home
    # The columns under one name differ from each other. Names that come again do so as a group.
    opening = next((name for name in known if name and known.count(name) > 1), None)
    spans = [
        range(start, stop)
        for start in range(free.start, home.start + 1)
        for stop in range(home.stop, free.stop + 1)
        if len(set(known[start:stop]) - {""}) == stop - start > 1
        and (known[start] == opening or known.count(known[start]) == 1)
    ]
    if centred := [span for span in spans if _is_centred(cell, span, columns)]:
        return (max if is_period or is_repeated else min)(centred, key=len)
    alike = [
        span
        for span in spans
        if all(_is_dated(known[n]) if is_period else known.count(known[n]) > 1 for n in span)
        and (
            abs(columns[span[-1]].right - cell.right) < cell.size
            or abs(columns[span[0]].left - cell.left) < cell.size
        )
    ]
    return max(alike, key=len, default=home)


def _is_dated(name: str) -> bool:
    return any(is_date(name[cut.start() :]) for cut in re.finditer(r"\b\w", name))


def _is_centred(cell: Piece, span: range, columns: Sequence[Column]) -> bool:
    """Figures stand at the right of their cells, whose left edge is therefore not known."""
    first, last = columns[span[0]], columns[span[-1]]
    pitch = (last.right - first.right) / (len(span) - 1)
    leftmost = min(first.left, first.right - pitch)
    slack = 0.6 * cell.size
    return (
        (leftmost + last.right) / 2 - slack <= cell.middle <= (first.left + last.right) / 2 + slack
    )
