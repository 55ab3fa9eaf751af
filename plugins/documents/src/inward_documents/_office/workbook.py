"""An Excel workbook, read a row at a time. anydoc would hold all of it, and drop hidden rows."""

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from xml.etree.ElementTree import Element, ParseError, iterparse

from inward.documents import DocumentText
from inward_documents._limits import check_size
from inward_documents._office.amendments import comment, margin_lines
from inward_documents._office.archive import Archive, find, named
from inward_documents._office.number_formats import formatted
from inward_documents._scripts import script
from inward_documents._tables import markdown_table, repeated

MAX_CELLS = 10_000_000
_DIGITS = "0123456789"
_ESCAPED = re.compile(r"_x([0-9A-Fa-f]{4})_")
_MARGIN_CODES = re.compile(r'&("[^"]*"|K\w{6}|\d+|.)')
_YES = ("1", "true")

Rows = dict[int, list[str]]


def read(archive: Archive) -> DocumentText:
    book = _Workbook(archive)
    text = "\n\n".join(book.sheets())
    unsaved = f"Formulas without a saved value are given as formulas: {book.unsaved:,}."
    advice = "To get their values, save it in a spreadsheet program."
    return DocumentText(text, warnings=(f"{unsaved} {advice}",) if book.unsaved else ())


class _Workbook:
    def __init__(self, archive: Archive) -> None:
        links = archive.related("").values()
        main = next((name for kind, name in links if kind == "officeDocument"), "xl/workbook.xml")
        self._archive, self._root, self._parts = archive, archive.xml(main), archive.related(main)
        by_kind = dict(self._parts.values())
        self._styles = archive.read(styles := by_kind.get("styles", ""))
        formats = (xf for each in named(archive.xml(styles), "cellXfs") for xf in find(each, "*"))
        self._formatted = {
            str(n) for n, xf in enumerate(formats) if xf.attr("numFmtId") not in ("0", None)
        }
        shared = (
            self._elements(by_kind["sharedStrings"], "si") if "sharedStrings" in by_kind else ()
        )
        self._strings = [_rich_text(item) for item in shared]
        self._is_uncalculated = self._says("calcPr", "fullCalcOnLoad")
        self._cells = self.unsaved = 0
        self._margins: list[str] = []  # of the sheet that was read last

    def sheets(self) -> Iterator[str]:
        sheets = named(self._root, "sheet")
        for sheet in sheets:
            link = next((value for key, value in sheet.attrs.items() if key.endswith(":id")), "")
            kind, name = self._parts.get(str(link), ("", ""))
            if kind != "worksheet" or name not in self._archive.names:
                continue
            if table := markdown_table(row for _, row in sorted(self._rows(name).items())):
                state = " (hidden)" if sheet.attr("state") not in (None, "visible") else ""
                yield f"## {sheet.attr('name')}{state}\n\n{table}" if sheets[1:] else table
            yield from self._margins
            yield from self._notes(name)

    def _rows(self, name: str) -> Rows:
        rows: Rows = {}
        places = defaultdict[tuple[str, str], list[tuple[list[str], int]]](list)
        merges, number, self._margins = [], 0, []
        for node in self._elements(name, "row", "mergeCell", "oddHeader", "oddFooter"):
            if node.tag.endswith(("Header", "Footer")):
                self._margins += margin_lines(
                    node.tag[-6:], _MARGIN_CODES.sub(_uncoded, node.text or "").split("\n")
                )
                continue
            if area := node.get("ref"):
                merges.append(area)
                continue
            number, row, column = int(node.get("r") or number + 1), list[str](), -1
            for cell in node:
                address = cell.get("r")
                column = _column_of(address.rstrip(_DIGITS)) if address else column + 1
                if len(cell) and (text := self._text_of(cell)):
                    row += [""] * (column + 1 - len(row))
                    row[column] = text
                    style = cell.get("s", "0")
                    if style in self._formatted and cell.get("t", "n") == "n" and text[0] != "=":
                        places[style, text].append((row, column))
            if row:
                rows[number] = row
                self._count(len(row))
        shown = formatted(
            places, self._styles, counts_from_1904=self._says("workbookPr", "date1904")
        )
        for own, text in zip(places.values(), shown, strict=True):
            for row, column in own:
                row[column] = text
        self._fill(rows, merges)
        return rows

    def _text_of(self, cell: Element) -> str:
        kind, value, formula = cell.get("t", "n"), "", None
        for child in cell:
            if child.tag.endswith("v"):
                value = child.text or ""
            elif child.tag.endswith("is"):
                return _rich_text(child)
            elif child.tag.endswith("f"):
                formula = child.text or "(a formula as in the cells before)"
        # Libraries save 0 as a formula's value, and ask the next program to calculate.
        if formula and (value == "0" and self._is_uncalculated if value else kind != "str"):
            self.unsaved += 1
            return f"={formula} (saved as 0)" if value else f"={formula}"
        if not value:
            return ""
        if kind == "s":
            return self._strings[int(value)]
        if kind == "b":
            return "TRUE" if value in _YES else "FALSE"
        if kind == "n" and not value.isdecimal():
            with suppress(ValueError):
                return f"{float(value):.15g}"  # as Excel does, or 0.1 + 0.2 would show its error
        return value

    def _fill(self, rows: Rows, merges: list[str]) -> None:
        """A merged cell speaks for each place that it covers, in the rows that hold anything."""
        numbers, width = sorted(rows), max(map(len, rows.values()), default=0)
        for area in merges:
            (top, left), (bottom, right) = (_place_of(area.split(":")[n]) for n in (0, -1))
            if text := repeated("".join(rows.get(top, [])[left : left + 1])):
                end = min(right + 1, width)
                for number in numbers[bisect_left(numbers, top) : bisect_right(numbers, bottom)]:
                    self._count(end - left)
                    rows[number] += [""] * (end - len(rows[number]))
                    rows[number][left:end] = [text] * (end - left)

    def _notes(self, sheet: str) -> Iterator[str]:
        """Its comments and text boxes."""
        for kind, name in self._archive.related(sheet).values():
            drawing = self._archive.xml(name) if kind == "drawing" else None
            boxes = (" ".join(p.text for p in named(box, "p")) for box in named(drawing, "txBody"))
            yield from margin_lines("Text box", boxes)
            root = self._archive.xml(name) if kind == "comments" else None
            authors = {str(n): author.text for n, author in enumerate(named(root, "author"))}
            for each in named(root, "comment"):
                said = "".join(text.text for text in named(each, "t"))
                author = authors.get(each.attr("authorId") or "")
                yield f"Cell {each.attr('ref')}: {comment(said, author)}"

    def _elements(self, name: str, *tags: str) -> Iterator[Element]:
        """Up to where the XML breaks off, which the archive has noted."""
        endings = tuple(f"}}{tag}" for tag in tags)
        with self._archive.open(name) as member, suppress(ParseError):
            for _, node in iterparse(member):  # noqa: S314 - expat limits entities
                if node.tag.endswith(endings):
                    yield node
                    node.clear()

    def _says(self, tag: str, flag: str) -> bool:
        return any(each.attr(flag) in _YES for each in named(self._root, tag))

    def _count(self, cells: int) -> None:
        self._cells += cells
        check_size(self._archive.path, self._cells, MAX_CELLS, "cells or more")


def _uncoded(code: re.Match[str]) -> str:
    """The left, centre and right of a header become lines."""
    return {"L": "\n", "C": "\n", "R": "\n", "&": "&"}.get(code[1], "")


def _rich_text(item: Element) -> str:
    text = ""
    for child in item:
        if child.tag.endswith("}t"):
            text += child.text or ""
        elif child.tag.endswith("}r"):
            run, shift = child.findtext("{*}t", ""), child.find("{*}rPr/{*}vertAlign")
            place = "baseline" if shift is None else shift.get("val")
            text += (
                run if place == "baseline" else script(text, run, is_raised=place == "superscript")
            )
    return _ESCAPED.sub(lambda code: chr(int(code[1], 16)), text) if "_x" in text else text


def _place_of(address: str) -> tuple[int, int]:
    letters = address.rstrip(_DIGITS)
    return int(address[len(letters) :] or 0), _column_of(letters)


@cache
def _column_of(letters: str) -> int:
    """From 0. There are at most three letters."""
    return sum((ord(c) - ord("A") + 1) * 26**n for n, c in enumerate(letters.upper()[:-4:-1])) - 1
