"""A grid of cells as a Markdown table."""

from collections.abc import Iterable, Sequence

_LONGEST_REPEATED = 300


def markdown_table(rows: Iterable[Sequence[str]]) -> str:
    """Rows above the header that have one text, such as a title, become lines of their own."""
    grid = [row for row in rows if any(map(str.strip, row))]
    start = next((n for n, row in enumerate(grid) if len(set(map(str.strip, row)) - {""}) > 1), 0)
    titles, grid = [_in_a_cell(max(row, key=str.strip)) for row in grid[:start]], grid[start:]
    used = sorted({column for row in grid for column, cell in enumerate(row) if cell.strip()})
    lines = ([row[column] if column < len(row) else "" for column in used] for row in grid)
    return "\n\n".join([*titles, markdown_rows(lines)]) if grid else ""


def markdown_rows(rows: Iterable[Sequence[str]]) -> str:
    """The first row is the header, and all have as many cells."""
    header, *body = (f"| {' | '.join(map(_in_a_cell, row))} |" for row in rows)
    columns = header.replace(r"\|", "").count("|") - 1
    return "\n".join([header, "| --- " * columns + "|", *body])


def repeated(text: str) -> str:
    """What a merged cell says in each further place that it covers. An essay is said only once."""
    return text if len(text) <= _LONGEST_REPEATED else ""


def _in_a_cell(text: str) -> str:
    return " ".join(text.split()).replace("|", r"\|")
