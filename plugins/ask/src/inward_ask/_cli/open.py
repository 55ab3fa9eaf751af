"""`inward open`."""

import os
import re
import shutil
import subprocess
import sys
from argparse import ArgumentParser
from pathlib import Path

import inward
from inward.cli import Invocation, draw, whole_number
from inward.documents import Document
from inward.internalize import blaming
from inward.storage import write_file
from inward_ask._cli.last import last_folder, last_sources
from inward_ask._cli.views import draw_place
from inward_ask._passages import Source

_LINES_AROUND = 6


def configure(parser: ArgumentParser) -> None:
    about = "its number under the answer (default: 1)"
    add = parser.add_argument
    add("number", nargs="?", type=whole_number(least=1), default=1, metavar="N", help=about)


def run(call: Invocation) -> None:
    open_source(call, call.args.number)


def open_source(call: Invocation, number: int) -> None:
    sources = last_sources(call.kernel)
    if not 1 <= number <= len(sources):
        raise inward.InwardError(
            f"The last answer has {draw.counted(len(sources), 'source')}.",
            recovery="Give the number of one." if sources else "Ask about a document first.",
            code="E_NO_SOURCE",
        )
    show_source(call, sources[number - 1], with_picture=True)


def show_source(call: Invocation, source: Source, *, with_picture: bool) -> None:
    output = call.output
    with output.progress() as progress:
        document = Document(call.kernel, source.path, progress=progress)
        lines = document.text.split("\n")
        picture = _picture_of(call.kernel, document, source) if with_picture else None
    first, last = _lines_of(source, document.text)
    start = max(first - _LINES_AROUND, 1)
    around = dict(enumerate(lines[start - 1 : last + _LINES_AROUND], start=start)) if first else {}
    if output.format == "json":
        output.show({"source": source, "picture": picture, "text": "\n".join(around.values())})
        return
    rows = (
        (
            (n if source.lines else "", "dim"),
            (_shown(line), "bold yellow" if first <= n <= last else ""),
        )
        for n, line in around.items()
    )
    gone = "The file no longer has that quote." if source.quote else "It has no quote."
    output.console().print(draw_place(call.kernel, source), draw.table(rows, empty=gone))
    if picture:
        output.console().print(draw.text("The page: ", (picture, f"link {picture.as_uri()}")))
        if output.is_terminal:
            _view(picture)


def _shown(line: str) -> str:
    return line.replace("\f", "").expandtabs(4)


def _lines_of(source: Source, text: str) -> tuple[int, int]:
    """Where the quote stands now, nearest to where it stood; or zeros."""
    quoted = [line for line in (source.quote or "").split("\n") if line.strip("` ")]
    line, page = (source.quote_lines or source.lines or (1,))[0], _page_of(source)

    def distance(match: re.Match[str]) -> int:
        mark, wanted = ("\f", page) if page else ("\n", line)
        return abs(text.count(mark, 0, match.start()) + 1 - wanted)

    for part in (" ".join(quoted), *quoted):  # rows that are quoted together may lie apart
        pattern = r"\s+".join(map(re.escape, part.split()))
        if pattern and (found := min(re.finditer(pattern, text), key=distance, default=None)):
            return text.count("\n", 0, found.start()) + 1, text.count("\n", 0, found.end()) + 1
    return 0, 0


def _page_of(source: Source) -> int:
    return 0 if source.inside else (source.quote_pages or source.pages or (0,))[0]


def _picture_of(kernel: inward.Kernel, document: Document, source: Source) -> Path | None:
    reader, page = document.reader, _page_of(source)
    if not (page and reader and reader.picture):
        return None
    with blaming(f"reader {reader.name}"):
        content = reader.picture(document.path, page, source.quote or "")
    write_file(path := last_folder(kernel) / "page.png", content)
    return path


def _view(picture: Path) -> None:
    """With the desktop's own program, if there is a desktop."""
    if sys.platform == "win32":
        os.startfile(picture)  # noqa: S606
        return
    is_mac = sys.platform == "darwin"
    has_desktop = is_mac or os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")
    if has_desktop and (program := shutil.which("open" if is_mac else "xdg-open")):
        quiet = subprocess.DEVNULL
        subprocess.Popen(
            [program, picture], stdin=quiet, stdout=quiet, stderr=quiet, start_new_session=True
        )
