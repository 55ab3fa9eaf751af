"""Cells in their right row and column, in PDFs that LibreOffice makes of known tables.

`ANSWER_FILES` names sets whose documents are CSV files or have Markdown tables.
"""

import csv
import html
import io
import json
import os
import re
import subprocess
import tempfile
from pathlib import Path

import docx
from docx.shared import Pt
from measuring import report

import inward
from inward.documents import Document

FILES = [Path(name) for name in os.environ.get("ANSWER_FILES", "").split(os.pathsep) if name]
# Its number leaps, or it would be taken for a running header.
CAPTION = "The following paragraph has nothing to say, but that it opens exhibit {} of this set."


def markdown_rows(text):
    lines = (line for line in text.split("\n") if line.startswith("|"))
    rows = ([cell.strip() for cell in re.split(r"(?<!\\)\|", line)[1:-1]] for line in lines)
    return [row for row in rows if set(row) != {"---"}]


def tables_in(file):
    for name, text in json.loads(file.read_text())["documents"].items():
        rows = csv.reader(io.StringIO(text)) if name.endswith(".csv") else markdown_rows(text)
        if rows := [row for row in rows if any(row)]:
            used = [n for n in range(len(rows[0])) if any(row[n:][:1] != [""] for row in rows)]
            yield [[" ".join("".join(row[n : n + 1]).split()) for n in used] for row in rows]


def as_word(tables, path, *, is_ruled):
    """Columns of one width, with cells that start at their top left."""
    word = docx.Document()
    word.styles["Normal"].font.size = Pt(8)
    page = word.sections[0]
    page.page_width, page.page_height = page.page_height, page.page_width
    for number, rows in enumerate(tables):
        word.add_paragraph(CAPTION.format(number * 1000)).paragraph_format.page_break_before = True
        table = word.add_table(0, len(rows[0]), "Table Grid" if is_ruled else None)
        for row in rows:
            for cell, text in zip(table.add_row().cells, row, strict=True):
                cell.paragraphs[0].add_run(text).bold = row is rows[0]
    word.save(path := path.with_suffix(".docx"))
    return path


def as_page(tables, path, *, is_ruled):
    """Columns that fit their cells, which are centred in height. Figures stand at the right."""

    def cell(text, tag):
        side = "right" if re.fullmatch(r"[\W\d]+", text) else "left"
        return f"<{tag} align={side}><font size=1>{html.escape(text)}</font></{tag}>"

    with (path := path.with_suffix(".html")).open("w") as page:
        page.write("<meta charset=utf-8><style>@page {size: 11in 8.5in}</style>")
        for number, rows in enumerate(tables):
            page.write(f"<p style='page-break-before: always'>{CAPTION.format(number * 1000)}</p>")
            page.write(f"<table border={is_ruled:d} cellspacing=0 cellpadding=4>")
            for row in rows:
                page.write("<tr>" + "".join(cell(t, "th" if row is rows[0] else "td") for t in row))
            page.write("</table>")
    return path


def right_cells(rows, text):
    """A cell must be whole and alone in its column, in the row that has most of its neighbours."""

    def bare(row):
        return ["".join(cell.split()).replace("\\|", "|") for cell in row]

    found, count = [bare(row) for row in markdown_rows(text)], 0
    header, is_in_header = found[0] if found else [], True
    for row in map(bare, rows):
        pairs = [(own, name) for own, name in zip(row, header, strict=False) if own]
        named = sum(own in name for own, name in pairs)
        scores = [sum(a == b != "" for a, b in zip(row, f, strict=False)) for f in found]
        best = max(scores, default=0)
        if is_in_header := is_in_header and named >= best and named:
            count += named
        elif best:
            count += best
            del found[scores.index(best)]
    return count


def measure(kernel, tables, source):
    profile = f"-env:UserInstallation={source.parent.as_uri()}/profile"
    convert = "--headless", "--convert-to", "pdf:writer_pdf_Export", "--outdir", source.parent
    if source.suffix == ".html":  # as a web page, it is never done
        convert += ("--infilter=HTML (StarWriter)",)
    if not (pdf := source.with_suffix(".pdf")).exists():
        subprocess.run(
            ["soffice", profile, *convert, source], check=True, capture_output=True, timeout=40
        )
    text = Document(kernel, pdf, cache=False).text
    pieces = re.split(CAPTION.format(r"\d+").replace(" ", r"\s+"), text)[1:]
    pairs = list(zip(tables, pieces, strict=True))
    return [
        (right_cells(rows, own), sum(bool(c) for row in rows for c in row), own)
        for rows, own in pairs
    ]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(os.environ.get("BENCH_HOME") or temporary)
        kernel = inward.Kernel.load(home=folder)
        for file in FILES:
            tables = list(tables_in(file))
            for write in (as_word, as_page):
                for is_ruled in (True, False):
                    name = f"{file.stem[:7]} {write.__name__} {'ruled' if is_ruled else 'plain'}"
                    source = write(tables, folder / name, is_ruled=is_ruled)
                    scores = measure(kernel, tables, source)
                    right, cells = (sum(score[n] for score in scores) for n in (0, 1))
                    missed = sum("| --- " not in text for _, _, text in scores)
                    detail = f"of {cells:,}; {missed} of {len(tables)} tables stay lines"
                    report(f"{name}: % right", 100 * right / cells, detail, at_least=95)
