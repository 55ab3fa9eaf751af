"""A page's lines as Markdown."""

import re
from itertools import pairwise

from inward_documents._pdf.lines import Line, Page

_LIKE_MARKDOWN = re.compile(r"#+ |```|[=~-]{3,}$")
_BROKEN_WORD = re.compile(r"\w[-\u2010\xad]$")
_OPTION = re.compile(r"--?\w")


def page_text(page: Page, number: int) -> str:
    pieces = [f"[Page {number} is an image with no text.]\n"] if page.is_scanned else []
    steps = [b.top - a.top for a, b in pairwise(page.lines) if b.top - a.top > a.size / 2]
    usual_step = sorted(steps)[len(steps) // 4] if steps else 0
    for before, line in zip([None, *page.lines], page.lines, strict=False):
        text = line.text
        if before and line.level and line.level == before.level and _is_close(before, line):
            pieces.append(f"\n{text}" if _BROKEN_WORD.search(before.text) else f" {text}")
            continue
        if before:
            pieces.append("\n\n" if _starts_paragraph(before, line, usual_step) else "\n")
        elif number > 1 and (line.level or line.block):  # or it would follow the form feed
            pieces.append("\n")
        if line.level:
            pieces.append(f"{'#' * line.level} {text}")
        else:
            pieces.append(line.block or (f" {text}" if _LIKE_MARKDOWN.match(text) else text))
    return "".join(pieces).rstrip("\n")


def _is_close(before: Line, line: Line) -> bool:
    return -line.size < line.top - before.top < 1.6 * line.size


def _starts_paragraph(before: Line, line: Line, usual_step: float) -> bool:
    if line.level or before.level or line.block or before.block:
        return True
    if _BROKEN_WORD.search(before.text) or _defines(line, before):
        return False
    if line.top < before.top:  # the next column
        return before.text.endswith((".", "!", "?"))
    is_next_term = _OPTION.match(line.text) and line.left < before.left - 1
    return bool(is_next_term) or line.top - before.top > max(1.25 * usual_step, 1.4 * line.size)


def _defines(line: Line, term: Line) -> bool:
    is_set_off = _OPTION.match(term.text) or all(p.is_bold or p.is_code for p in term.pieces)
    is_indented = term.left + 1 < line.left and 0 < line.top - term.top < 2.2 * line.size
    return bool(is_set_off) and is_indented
