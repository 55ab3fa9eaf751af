"""The horizontal lines that are drawn on a page."""

from collections.abc import Callable, Iterator
from ctypes import c_float

import pypdfium2
from pypdfium2 import raw

from inward_documents._pdf.lines import Rule

_THICKEST = 3.0  # points
_MOST_OBJECTS = 50_000  # a page with more is a map or a plan

Box = tuple[float, float, float, float]


def rules_on(page: pypdfium2.PdfPage, upright: Callable[[Box], Box]) -> list[Rule]:
    """Strokes that touch make one rule, since each cell draws its own."""
    rules: list[Rule] = []
    strokes = (
        Rule(round(top), left, right)
        for left, right, top, bottom in map(upright, _paths(page))
        if bottom - top <= min(_THICKEST, right - left + 0.1)
    )
    for stroke in sorted(strokes):
        if rules and rules[-1].height == stroke.height and stroke.left < rules[-1].right + 1:
            rules[-1] = rules[-1]._replace(right=max(stroke.right, rules[-1].right))
        else:
            rules.append(stroke)
    return rules


def _paths(page: pypdfium2.PdfPage) -> Iterator[Box]:
    left, bottom, right, top = (c_float() for _ in range(4))
    for index in range(min(raw.FPDFPage_CountObjects(page), _MOST_OBJECTS)):
        drawn = raw.FPDFPage_GetObject(page.raw, index)
        if raw.FPDFPageObj_GetType(drawn) == raw.FPDF_PAGEOBJ_PATH:
            raw.FPDFPageObj_GetBounds(drawn, left, bottom, right, top)
            yield left.value, bottom.value, right.value, top.value
