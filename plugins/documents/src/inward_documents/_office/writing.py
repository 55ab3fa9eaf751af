"""anydoc's model of a document as Markdown.

anydoc's own Markdown leaves merged cells empty, and spends tokens on emphasis and addresses.
"""

import re
from collections.abc import Iterable, Iterator

import anydoc

from inward_documents._tables import markdown_table, repeated

_ROMAN = {"m": 1000, "cm": 900, "d": 500, "cd": 400, "c": 100, "xc": 90, "l": 50, "xl": 40}
_ROMAN |= {"x": 10, "ix": 9, "v": 5, "iv": 4, "i": 1}


class Writer:
    """Once it has written, it knows the first heading, and how many pictures are `unread`."""

    def __init__(self, document: anydoc.Document) -> None:
        self._document = document
        self._note_numbers = {note.id: n for n, note in enumerate(document.notes, start=1)}
        self.unread = 0
        self.title: str | None = None

    def whole(self) -> str:
        notes = (
            f"[^{number}]: {self._blocks(note.blocks, ' ')}"
            for number, note in enumerate(self._document.notes, start=1)
        )
        return "\n\n".join([self._blocks(self._document.blocks), *notes]).replace("\xa0", " ")

    def _blocks(self, blocks: Iterable[anydoc.Block] | None, between: str = "\n\n") -> str:
        return between.join(filter(None, map(self._block, blocks or ())))

    def _block(self, block: anydoc.Block) -> str:
        match block.kind:
            case "paragraph":  # indented, a leading # is not taken for a heading
                return re.sub(r"(?m)^(?=#+ )", " ", self._inlines(block.content).strip())
            case "heading":
                title = " ".join(self._inlines(block.content).split())
                self.title = self.title or title
                return title and f"{'#' * (block.level or 1)} {title}"
            case "list" if listing := block.list:
                return "\n".join(self._items(listing))
            case "table" if table := block.table:
                return self._table(table)
            case "code_block":
                return f"```\n{block.text}\n```"
            case "math":
                return _formula(block.text)
        return self._blocks(block.blocks)

    def _inlines(self, inlines: Iterable[anydoc.Inline] | None) -> str:
        return "".join(map(self._inline, inlines or ()))

    def _inline(self, inline: anydoc.Inline) -> str:
        match inline.kind:
            case "text" if inline.style and inline.style.strike:
                return f"~~{inline.text}~~"
            case "text":
                return inline.text or ""
            case "math":
                return _formula(inline.text)
            case "line_break":
                return "\n"
            case "checkbox":
                return "[x] " if inline.checked else "[ ] "
            case "note_ref":
                return f"[^{self._note_numbers.get(inline.note_id or '', '')}]"
            case "image" if inline.alt:
                return f"[Picture: {inline.alt}]"
            case "image":
                self.unread += 1
        return self._inlines(inline.content)

    def _items(self, listing: anydoc.List) -> Iterator[str]:
        marker = listing.marker
        for number, item in enumerate(listing.items, start=listing.start):
            text = self._blocks(item.blocks, "\n").replace("\n", "\n  ")
            yield f"{item.marker_label or _label(marker, number)} {text}"

    def _table(self, table: anydoc.Table) -> str:
        if table.kind == "layout":
            cells = (slot.cell for row in table.grid for slot in row)
            return self._blocks(block for cell in cells if cell for block in cell.blocks)
        rows: list[list[str]] = []
        for slots in table.grid:
            rows.append(row := [])
            for slot in slots:
                if cell := slot.cell:
                    row.append(self._blocks(cell.blocks, " "))
                else:  # a merged cell speaks for each place that it covers
                    row.append(repeated(rows[slot.origin_row or 0][slot.origin_col or 0]))
        return markdown_table(rows)


def _formula(latex: str | None) -> str:
    return re.sub(r"\\mathrm\{([^{}]*)\}", r"\1", latex or "")  # Word sets each operator upright


def _label(marker: str, number: int) -> str:
    if marker == "bullet":
        return "-"
    label = str(number)
    if marker.endswith("alpha") and 0 < number <= 780:  # Word goes on with aa, bb, up to there
        label = chr(ord("a") + (number - 1) % 26) * ((number - 1) // 26 + 1)
    elif marker.endswith("roman") and 0 < number < 4000:
        label = ""
        for letters, value in _ROMAN.items():
            count, number = divmod(number, value)
            label += letters * count
    return f"{label.upper() if marker.startswith('upper') else label}."
