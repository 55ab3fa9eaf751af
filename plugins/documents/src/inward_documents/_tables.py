"""A grid of cells as a Markdown table."""

from collections.abc import Iterable, Sequence


def markdown_table(rows: Iterable[Sequence[str]]) -> str:
    """Rows above the header that have one text, such as a title, become lines of their own."""
    grid = [row for row in ([_in_a_cell(cell) for cell in row] for row in rows) if any(row)]
    start = next((n for n, row in enumerate(grid) if len(set(row) - {""}) > 1), 0)
    titles, grid = [max(row) for row in grid[:start]], grid[start:]
    used = sorted({column for row in grid for column, cell in enumerate(row) if cell})
    lines = [[row[column] if column < len(row) else "" for column in used] for row in grid]
    if not lines:
        return ""
    lines.insert(1, ["---"] * len(used))
    return "\n\n".join([*titles, "\n".join(f"| {' | '.join(cells)} |" for cells in lines)])


def _in_a_cell(text: str) -> str:
    return " ".join(text.split()).replace("|", r"\|")
