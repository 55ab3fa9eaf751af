"""Lines in a typewriter's face, which keep their indents and the gaps between their words."""

from collections.abc import Sequence
from itertools import groupby

from inward_documents._pdf.lines import Line, Page, Piece
from inward_documents._pdf.tables.rows import words_of


def unmark_typescript(pages: Sequence[Page]) -> None:
    """In a document that is typed all through, the face says nothing."""
    pieces = [piece for page in pages for line in page.lines for piece in line.pieces]
    if sum(len(p.text) for p in pieces if p.is_code) > 0.9 * sum(len(p.text) for p in pieces):
        for piece in pieces:
            piece.is_code = False


def mark_listings(page: Page) -> None:
    """A line of code that runs on from a sentence, or has its definition close below, is none."""
    runs = [list(run) for _, run in groupby(page.lines, key=_is_code)]
    page.lines = []
    for above, run, below in zip([None, *runs], runs, [*runs[1:], None], strict=False):
        is_in_prose = (above and _is_close(above[-1], run[0])) or (
            below and _is_close(run[-1], below[0])
        )
        is_term = below and run[0].text.startswith("-") and below[0].left > run[0].left + 1
        if _is_code(run[0]) and not is_term and (len(run) > 2 or not is_in_prose):
            page.lines.append(_listing(run))
        else:
            page.lines += run


def _is_code(line: Line) -> bool:
    return not line.level and all(piece.is_code for piece in line.pieces)


def _is_close(upper: Line, lower: Line) -> bool:
    return 0 < lower.top - upper.top < 1.4 * max(upper.size, lower.size)


def _listing(lines: list[Line]) -> Line:
    words = [[word for piece in line.pieces for word in words_of(piece)] for line in lines]
    longest = max((word for own in words for word in own), key=lambda word: len(word.text))
    pitch = max(1.0, (longest.right - longest.left) / max(1, len(longest.text)))
    left, texts = min(line.left for line in lines), []
    for above, line, own in zip([lines[0], *lines], lines, words, strict=False):
        text = ""
        for word in own:
            gap = round((word.left - left) / pitch) - len(text)
            text += " " * max(gap, bool(text)) + word.text
        texts += ["", text] if line.top - above.top > 1.9 * line.size else [text]
    fence = "````" if any(text.lstrip().startswith("```") for text in texts) else "```"
    right = max(line.right for line in lines)
    frame = Piece("", left, right, lines[0].top, lines[-1].bottom, lines[0].size)
    return Line([frame], block="\n".join([fence, *texts, fence]))
