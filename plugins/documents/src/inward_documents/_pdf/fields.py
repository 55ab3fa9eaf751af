"""What was filled in or typed onto a page. It is no part of the page's own text."""

import ctypes
from collections.abc import Callable, Iterator
from typing import Any

import pypdfium2
from pypdfium2 import raw

_BOXES = (raw.FPDF_FORMFIELD_CHECKBOX, raw.FPDF_FORMFIELD_RADIOBUTTON)
_WITH_TEXT = (raw.FPDF_FORMFIELD_TEXTFIELD, raw.FPDF_FORMFIELD_COMBOBOX, raw.FPDF_FORMFIELD_LISTBOX)


def filled_in(page: pypdfium2.PdfPage) -> Iterator[tuple[str, tuple[float, ...]]]:
    """Each value, with its left, bottom, right and top."""
    for index in range(raw.FPDFPage_GetAnnotCount(page)):
        annotation, box = raw.FPDFPage_GetAnnot(page, index), raw.FS_RECTF()
        try:
            value = " ".join(_value_of(page.pdf.formenv, annotation).split())
            raw.FPDFAnnot_GetRect(annotation, box)
        finally:
            raw.FPDFPage_CloseAnnot(annotation)
        if value:
            (left, right), (low, high) = (
                sorted([box.left, box.right]),
                sorted([box.bottom, box.top]),
            )
            yield value, (left, low, right, high)


def _value_of(form: object, annotation: object) -> str:
    kind = raw.FPDFAnnot_GetSubtype(annotation)
    if raw.FPDFAnnot_GetFlags(annotation) & raw.FPDF_ANNOT_FLAG_HIDDEN:
        return ""
    if kind in (raw.FPDF_ANNOT_FREETEXT, raw.FPDF_ANNOT_TEXT):
        typed = _string(raw.FPDFAnnot_GetStringValue, annotation, b"Contents")
        return f"[Comment: {typed}]" if typed and kind == raw.FPDF_ANNOT_TEXT else typed
    if kind != raw.FPDF_ANNOT_WIDGET:
        return ""
    if not form:  # some programs that merge PDFs drop the form, and keep its fields
        value = _string(raw.FPDFAnnot_GetStringValue, annotation, b"V")
        state = _string(raw.FPDFAnnot_GetStringValue, annotation, b"AS")
        return _box(state != "Off") if state else value
    field = raw.FPDFAnnot_GetFormFieldType(form, annotation)
    if field in _BOXES:
        return _box(raw.FPDFAnnot_IsChecked(form, annotation))
    if field not in _WITH_TEXT:
        return ""
    # A choice's value is its code, and its label is what one sees.
    chosen = [
        _string(raw.FPDFAnnot_GetOptionLabel, form, annotation, option)
        for option in range(raw.FPDFAnnot_GetOptionCount(form, annotation))
        if raw.FPDFAnnot_IsOptionSelected(form, annotation, option)
    ]
    return ", ".join(chosen) or _string(raw.FPDFAnnot_GetFormFieldValue, form, annotation)


def _box(is_ticked: bool) -> str:
    return "[x] (ticked)" if is_ticked else "[ ]"


def _string(getter: Callable[..., int], *arguments: Any) -> str:
    buffer = ctypes.create_string_buffer(size := getter(*arguments, None, 0))
    getter(*arguments, ctypes.cast(buffer, ctypes.POINTER(raw.FPDF_WCHAR)), size)
    return buffer.raw.decode("utf-16-le", "replace").rstrip("\0")
