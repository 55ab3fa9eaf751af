"""An Excel workbook with more cells than anydoc takes, read a row at a time."""

from collections.abc import Iterator
from pathlib import Path

import openpyxl

from inward.documents import DocumentText
from inward_documents._limits import check_size
from inward_documents._tables import markdown_table

MAX_CELLS = 10_000_000
_WARNING = "It is so long that its cells were read one by one, without their formats or merges."


def read(path: Path) -> DocumentText:
    with path.open("rb") as file:  # by its path, openpyxl would judge it by its suffix
        book = openpyxl.load_workbook(file, read_only=True, data_only=True)
        return DocumentText("\n\n".join(_sheets(path, book)), warnings=(_WARNING,))


def _sheets(path: Path, book: openpyxl.Workbook) -> Iterator[str]:
    cells = 0
    for sheet in book.worksheets:
        sheet.reset_dimensions()  # which some programs state wrongly
        rows = []
        for row in sheet.values:
            check_size(path, cells := cells + len(row), MAX_CELLS, "cells or more")
            rows.append([_text(value) for value in row])
        yield f"## {sheet.title}\n\n{markdown_table(rows)}"


def _text(value: object) -> str:
    return "" if value is None else str(value).removesuffix(" 00:00:00")
