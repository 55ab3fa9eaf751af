"""Each format at about 1 and 10 MB of text or markup, beside markitdown."""

import gzip
import json
import random
import subprocess
import sys
import tempfile
import zipfile
from email.message import EmailMessage
from pathlib import Path

import docx
import openpyxl
import pptx
from fpdf import FPDF
from measuring import report
from odf import opendocument, text
from subject import HANDBOOK

WORDS = HANDBOOK.read_text().replace("#", "").split()
PEER_SECONDS = 60
# Each reads in a new process. What the first reading imports is left out on both sides.
MEASURE = """
import re, sys, time, psutil
{setup}
def peak():
    family = psutil.Process(), *psutil.Process().children()
    facts = "".join(open(f"/proc/{{each.pid}}/status").read() for each in family)
    return sum(map(int, re.findall(r"VmHWM:\\s+(\\d+)", facts)))
read(sys.argv[1])
before, start = peak(), time.perf_counter()
characters = len(read(sys.argv[2]))
print(time.perf_counter() - start, (peak() - before) / 1000, characters)
"""
OURS = """
import inward, inward.documents
kernel = inward.Kernel.load()
read = lambda path: inward.documents.Document(kernel, path, cache=False).text
"""
PEER = """
import markitdown
converter = markitdown.MarkItDown()
read = lambda path: converter.convert(path).markdown
"""


def sentences(size, words=40):
    dice = random.Random(0)
    return [" ".join(dice.choices(WORDS, k=words)) for _ in range(size // (6 * words))]


def rows(size):
    return [(f"item{n}", n * 7, words) for n, words in enumerate(sentences(size * 3 // 4, 5))]


def page(markup):
    return lambda path, size: path.write_text(f"<meta charset=utf-8>{markup(size)}")


def pdf(path, size):
    document, lines = FPDF(unit="pt"), sentences(size, 14)
    document.set_font("helvetica", size=9)
    for number, line in enumerate(lines):
        if not number % 60:
            document.add_page()
        document.text(40, 60 + 12 * (number % 60), line)
    document.output(str(path))


def word(path, size):
    document = docx.Document()
    end = document.add_paragraph()
    for line in sentences(size):
        end.insert_paragraph_before(line)
    document.save(path)


def slides(path, size):
    deck, lines = pptx.Presentation(), sentences(size)
    for start in range(0, len(lines), 50):
        slide = deck.slides.add_slide(deck.slide_layouts[1])
        slide.placeholders[1].text = "\n".join(lines[start : start + 50])
    deck.save(path)


def sheet(path, size):
    book = openpyxl.Workbook()
    for row in rows(size):
        book.active.append(row)
    book.save(path)


def open_document(path, size):
    document = opendocument.OpenDocumentText()
    for line in sentences(size):
        document.text.addElement(text.P(text=line))
    document.save(str(path))


def book(path, size):
    item = '<item id="a" href="a.xhtml" media-type="application/xhtml+xml"/>'
    package = f'<manifest>{item}</manifest><spine><itemref idref="a"/></spine>'
    root = '<rootfiles><rootfile full-path="c.opf"/></rootfiles>'
    body = "".join(f"<p>{line}</p>" for line in sentences(size))
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("mimetype", "application/epub+zip")
        archive.writestr("META-INF/container.xml", f"<container>{root}</container>")
        archive.writestr("c.opf", f"<package>{package}</package>")
        archive.writestr("a.xhtml", f"<html><body>{body}</body></html>")


def rich_text(path, size):
    path.write_text("{\\rtf1\\ansi " + "\\par\n".join(sentences(size)) + "}")


def mail(path, size):
    (message := EmailMessage()).set_content("\n".join(sentences(size)), cte="base64")
    path.write_bytes(bytes(message))


def notebook(path, size):
    cells = [{"cell_type": "markdown", "source": [line]} for line in sentences(size)]
    path.write_text(json.dumps({"cells": cells, "nbformat": 4}))


WRITERS = {
    "prose.pdf": pdf,
    "prose.docx": word,
    "prose.pptx": slides,
    "table.xlsx": sheet,
    "prose.epub": book,
    "list.html": page(lambda n: "<ol>" + "".join(f"<li>{s}" for s in sentences(n // 2, 1))),
    "scripts.html": page(
        lambda n: "".join(f"<p>{s}</p><script>f()</script>" for s in sentences(n // 2, 4))
    ),
    "table.html": page(
        lambda n: "<table>" + "".join("<tr><td>{}<td>{}<td>{}".format(*row) for row in rows(n))
    ),
    "prose.ipynb": notebook,
    "prose.txt": lambda path, size: path.write_text("\n".join(sentences(size))),
}
UNKNOWN_TO_PEER = {  # it refuses them, or passes their codes on
    "prose.odt": open_document,
    "prose.rtf": rich_text,
    "prose.eml": mail,
    "prose.txt.gz": lambda path, n: path.write_bytes(
        gzip.compress("\n".join(sentences(n)).encode())
    ),
}


def measure(setup, warm_up, path):
    command = [sys.executable, "-c", MEASURE.format(setup=setup), warm_up, path]
    try:
        printed = subprocess.check_output(command, timeout=PEER_SECONDS if setup is PEER else None)
    except subprocess.TimeoutExpired:
        return PEER_SECONDS, None
    seconds, megabytes, characters = map(float, printed.split())
    assert characters > 100_000
    return seconds, megabytes


if __name__ == "__main__":
    for name, write in (WRITERS | UNKNOWN_TO_PEER).items():
        if sys.argv[1:] and name not in sys.argv:
            continue
        with tempfile.TemporaryDirectory() as folder:
            tiny, small, large = paths = [Path(folder, f"{n}-{name}") for n in range(3)]
            for path, size in zip(paths, (10**4, 10**6, 10**7), strict=True):
                write(path, size)
            (first, held), (second, most) = (measure(OURS, tiny, path) for path in (small, large))
            detail = f"{first:.3f} s, {second:.2f} s; {held:.0f} MB, {most:.0f} MB"
            report(f"{name}: 10 MB, over 1 MB", second / first, detail, at_most=15)
            if name in WRITERS:
                peer, _ = measure(PEER, tiny, small)
                report(f"{name}: as fast as markitdown", peer / first, f"{peer:.3f} s", at_least=1)
