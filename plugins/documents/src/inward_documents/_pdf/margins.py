"""Running headers and footers."""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

from inward_documents._pdf.headings import Entry, key_of
from inward_documents._pdf.lines import Line, Page

_MARGIN = 0.15  # of a page's height
_DEEPEST = 3  # lines of one header
_TITLE_START = 12  # letters; a header may cut a title short
_NUMBER = re.compile(r"\d{1,9}")
_FOOTER = re.compile(r"(?i)(^|[|·•\u2013\u2014-] ?|\b(page|seite) )\d+( ?(of|von|/) ?\d+| -)?$")
_ROMAN = re.compile(r"(?:^| )[ivxl]{1,7}(?: |$)")


class _Candidate(NamedTuple):
    page: Page
    line: Line
    forms: set[Hashable]


def drop_running_lines(pages: list[Page], outline: Sequence[Entry], body_size: float) -> None:
    """Drop the lines in the margins that come again, page after page, at the same height.

    Only a number that goes up with the page may differ, so each invoice's own total stays.
    """
    began = {key_of(entry.title)[:_TITLE_START]: entry.page for entry in reversed(outline)}
    began.pop("", None)
    by_height = defaultdict[int, list[_Candidate]](list)
    for number, page in enumerate(pages):
        for line in _in_margins(page):
            if line.size < 1.25 * body_size:  # a slide's title may well come again
                height = line.top if line.top < page.height / 2 else line.top - page.height
                forms = _forms(line, number)
                if began.get(key_of(line.pieces[0].text)[:_TITLE_START], number) < number:
                    forms.add("the title of a chapter that goes on")
                by_height[round(height / 3)].append(_Candidate(page, line, forms))
    enough = max(2, min(3, len(pages)))
    for height, own in by_height.items():
        near = [c for step in (-1, 0, 1) for c in by_height.get(height + step, ())]
        counts = Counter(form for candidate in near for form in candidate.forms)
        repeated = {c.line for c in near if any(counts[form] >= enough for form in c.forms)}
        if 3 * len({id(c.page) for c in near if c.line in repeated}) < len(pages):
            continue
        # Where a book has its header, the title of a short chapter comes only once.
        is_reserved = len(repeated) >= max(8, 0.7 * len(near))
        for page, line, _ in own:
            if (is_reserved or line in repeated) and len(page.lines) > 1:
                page.lines.remove(line)
    _drop_floating_footers(pages)


def _drop_floating_footers(pages: list[Page]) -> None:
    """A page that was printed from the web has its footer wherever its text ends."""
    lowest: list[_Candidate] = []
    for number, page in enumerate(pages):
        *_, above, last = [None, None, *sorted(page.lines, key=lambda line: line.top)]
        if above and last and last.top - above.top > 1.5 * last.size and _FOOTER.search(last.text):
            counted = {form for form in _forms(last, number) if not isinstance(form, str)}
            lowest.append(_Candidate(page, last, counted))
    counts = Counter(form for candidate in lowest for form in candidate.forms)
    for page, line, forms in lowest:
        if any(counts[form] >= max(3, len(pages) / 4) for form in forms):
            page.lines.remove(line)


def _in_margins(page: Page) -> Iterator[Line]:
    """The outermost lines, if a gap parts them from the rest, as none does a table's header."""
    downward = sorted(page.lines, key=lambda line: line.top)
    for lines, edge in ((downward, 0.0), (downward[::-1], page.height)):
        outer: list[Line] = []
        for line, inner in zip(lines[: 2 * _DEEPEST], [*lines[1:], None], strict=False):
            if abs((line.top + line.bottom) / 2 - edge) > _MARGIN * page.height:
                break
            outer.append(line)
            if not inner or abs(inner.top - line.top) > 1.9 * line.size:
                yield from outer
                outer = []
                if not inner or abs(inner.top - line.top) > 2.2 * line.size:
                    break


def _forms(line: Line, page_number: int) -> set[Hashable]:
    """The text, and the text with each number in turn taken for the page's."""
    text = _ROMAN.sub(" ", line.text)
    counted = (
        (text[: number.start()], int(number[0]) - page_number, text[number.end() :])
        for number in _NUMBER.finditer(text, 0, 300)
        if abs(int(number[0]) - page_number) < 100 or not text[: number.start()].strip("- ")
    )
    # Beside a page number that stands apart, each chapter may have its own words.
    ends = (line.pieces[n].text for n in (0, -1) if line.pieces[1:])
    apart = (int(end) - page_number for end in ends if _NUMBER.fullmatch(end))
    return {text, *counted, *(offset for offset in apart if abs(offset) < 100)}
