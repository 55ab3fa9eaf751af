"""Readers for PDF, HTML, office documents, books, e-mail and notebooks."""

from collections.abc import Iterator
from functools import cache

import inward

__all__: list[str] = []

# A new number makes collections read their files again. So does a new version of a library.
_RECIPE = 2
_AFTER_THIRD_PARTIES = 2000  # whose readers for these formats may be older than ours
_OFFICE = {
    "slides": ".pptx .pptm .ppsx .ppsm .ppt .pps .odp",
    "sheets": ".xlsx .xlsm .xlsb .xls .ods",
    "writer": ".docm .doc .odt",
    "epub": ".epub",
}
_ARCHIVE = rb"PK\x03\x04|\xd0\xcf\x11\xe0"


@cache
def _version(library: str) -> str:
    from importlib.metadata import version

    return f"{_RECIPE}+{version(library)}"


@inward.hookimpl
def inward_document_readers() -> Iterator[inward.DocumentReader]:
    office, anydoc = f"{__name__}._office:read", _version("firecrawl-anydoc")
    yield inward.DocumentReader(
        "pdf",
        f"{__name__}._pdf.reading:read",
        suffixes=[".pdf"],
        signature=b"%PDF-",
        version=_version("pypdfium2"),
        order=10,
    )
    yield inward.DocumentReader(
        "word", office, suffixes=[".docx"], looks_like=_ARCHIVE, version=anydoc, order=11
    )
    yield inward.DocumentReader(
        "html",
        f"{__name__}._html:read",
        suffixes=[".html", ".htm", ".xhtml"],
        looks_like=rb"(?i)(\xef\xbb\xbf)?\s*(<\?xml[^>]*>\s*)?<(!doctype html|html)",
        takes_encoding=True,
        version=_version("turbohtml"),
        order=12,
    )
    for name, suffixes in _OFFICE.items():
        yield inward.DocumentReader(
            name, office, suffixes=suffixes.split(), version=anydoc, order=_AFTER_THIRD_PARTIES
        )
    yield inward.DocumentReader(
        "rtf",
        office,
        suffixes=[".rtf"],
        looks_like=rb"\{\\rtf",
        version=anydoc,
        order=_AFTER_THIRD_PARTIES,
    )
    yield inward.DocumentReader(
        "mail",
        f"{__name__}._mail:read",
        suffixes=[".eml", ".mbox", ".mht", ".mhtml"],
        looks_like=rb"(?ms)(From \S+ .*?\n)?([\w-]+: .*?)?^(MIME-Version|Message-I[Dd]|Received): ",
        takes_encoding=True,
        version=_version("turbohtml"),
        order=_AFTER_THIRD_PARTIES,
    )
    yield inward.DocumentReader(
        "notebook",
        f"{__name__}._notebook:read",
        suffixes=[".ipynb"],
        looks_like=rb'\{\s*"cells"\s*:',
        version=_version("turbohtml"),
        order=_AFTER_THIRD_PARTIES,
    )
