"""Lines in a typewriter's face, which keep their indents and the gaps between their words."""

from collections.abc import Sequence
from itertools import groupby, pairwise

from inward_documents._pdf.lines import Line, Page, Piece
from inward_documents._pdf.tables.rows import words_of


def unmark_typescript(pages: Sequence[Page]) -> None:
    """In a document that is typed all through, the face says nothing."""
    pieces = [piece for page in pages for line in page.lines for piece in line.pieces]
    if sum(len(p.text) for p in pieces if p.is_code) > 0.9 * sum(len(p.text) for p in pieces):
        for piece in pieces:
            piece.is_code = False


def mark_listings(page: Page) -> None:
    """A line of code that runs on from a sentence is no listing, nor is an option's name."""
    terms = _options_above_definitions(page.lines)
    grouped = groupby(page.lines, key=lambda line: _is_code(line) and line not in terms)
    runs = [(is_code, list(run)) for is_code, run in grouped]
    neighbours, page.lines = [None, *(run for _, run in runs), None], []
    for number, (is_code, run) in enumerate(runs):
        above, below = neighbours[number], neighbours[number + 2]
        is_in_prose = (above and _is_close(above[-1], run[0])) or (
            below and _is_close(run[-1], below[0])
        )
        page.lines += [_listing(run)] if is_code and (len(run) > 2 or not is_in_prose) else run


def _options_above_definitions(lines: list[Line]) -> set[Line]:
    terms = set[Line]()
    for below, line in pairwise(reversed(lines)):
        is_defined = below in terms or (not _is_code(below) and below.left > line.left + 1)
        if is_defined and line.text.startswith("-"):
            terms.add(line)
    return terms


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
