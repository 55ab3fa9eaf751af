"""Numbers as their cells show them. anydoc knows Excel's formats, and is given a few at a time."""

import io
from collections.abc import Collection, Iterator
from html import escape
from itertools import islice
from zipfile import ZipFile

import anydoc

_BATCH = 20_000  # anydoc takes a kilobyte for each cell
_MAIN = "http://schemas.openxmlformats.org/spreadsheetml/2006/main"
_LINKS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
_PACKAGE = "http://schemas.openxmlformats.org/package/2006/relationships"


def formatted(
    numbers: Collection[tuple[str, str]], styles: bytes, *, counts_from_1904: bool
) -> Iterator[str]:
    """Each number is a style's index and a value."""
    pending = iter(numbers)
    while batch := list(islice(pending, _BATCH)):
        # The first column keeps a row whose format shows nothing.
        rows = "".join(
            f'<row r="{n}"><c r="A{n}"><v>0</v></c>'
            f'<c r="B{n}" s="{escape(style)}"><v>{escape(value)}</v></c></row>'
            for n, (style, value) in enumerate(batch, start=1)
        )
        book = anydoc.to_document(_workbook(rows, styles, counts_from_1904), "xlsx")
        [table] = (block.table for block in book.blocks if block.table)
        for row in table.grid:
            blocks = (block for slot in row[1:] if slot.cell for block in slot.cell.blocks)
            yield "".join(inline.text or "" for block in blocks for inline in block.content or ())


def _workbook(rows: str, styles: bytes, counts_from_1904: bool) -> bytes:
    def links(**targets: str) -> str:
        each = (
            f'<Relationship Id="{k}" Type="{_LINKS}/{k}" Target="{t}"/>' for k, t in targets.items()
        )
        return f'<Relationships xmlns="{_PACKAGE}">{"".join(each)}</Relationships>'

    with ZipFile(packed := io.BytesIO(), "w") as book:
        book.writestr("_rels/.rels", links(officeDocument="xl/workbook.xml"))
        book.writestr(
            "xl/_rels/workbook.xml.rels", links(worksheet="sheet.xml", styles="styles.xml")
        )
        book.writestr(
            "xl/workbook.xml",
            f'<workbook xmlns="{_MAIN}" xmlns:r="{_LINKS}">'
            f'<workbookPr date1904="{counts_from_1904:d}"/>'
            '<sheets><sheet name="S" sheetId="1" r:id="worksheet"/></sheets></workbook>',
        )
        book.writestr(
            "xl/sheet.xml", f'<worksheet xmlns="{_MAIN}"><sheetData>{rows}</sheetData></worksheet>'
        )
        book.writestr("xl/styles.xml", styles)
    return packed.getvalue()
