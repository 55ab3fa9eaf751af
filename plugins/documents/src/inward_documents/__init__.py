"""Readers for PDF, HTML, office documents, books, e-mail, notebooks and pictures."""

from collections.abc import Iterator
from functools import cache, partial

import inward

__all__: list[str] = []

# A new number makes collections read their files again. So does a new version of a library.
_RECIPE = 3
_AFTER_THIRD_PARTIES = 2000  # whose readers for these formats may be older than ours
_OFFICE = {
    "slides": ".pptx .pptm .ppsx .ppsm .ppt .pps .odp",
    "sheets": ".xlsx .xlsm .xlsb .xls .ods",
    "writer": ".docm .doc .odt",
    "epub": ".epub",
}
_ARCHIVE = rb"PK\x03\x04|\xd0\xcf\x11\xe0"
_MAIL = rb"(?ms)(From \S+ .*?\n)?([\w-]+: .*?)?^(MIME-Version|Message-I[Dd]|Received): "
_PICTURES = ".png .jpg .jpeg .tif .tiff .webp .bmp"

# Each calls native code.
_reader = partial(inward.DocumentReader, isolated=True, order=_AFTER_THIRD_PARTIES)


@cache
def _version(*libraries: str) -> str:
    return "+".join([str(_RECIPE), *map(_version_of, libraries)])


@cache
def _version_of(library: str) -> str:
    from importlib import metadata

    try:
        return metadata.version(library)
    except metadata.PackageNotFoundError:
        return ""


@inward.hookimpl
def inward_document_readers() -> Iterator[inward.DocumentReader]:
    office = partial(
        _reader,
        read=f"{__name__}._office.reading:read",
        version=_version("firecrawl-anydoc", "turbohtml"),
    )
    yield _reader(
        "pdf",
        f"{__name__}._pdf.reading:read",
        suffixes=[".pdf"],
        signature=b"%PDF-",
        takes_reading=True,
        version=_version("pypdfium2", "rapidocr"),
        picture=f"{__name__}._pdf.picture:picture",
        order=10,
    )
    yield office("word", suffixes=[".docx"], looks_like=_ARCHIVE, order=11)
    yield _reader(
        "html",
        f"{__name__}._html:read",
        suffixes=[".html", ".htm", ".xhtml"],
        looks_like=rb"(?i)(\xef\xbb\xbf)?\s*(<\?xml[^>]*>\s*)?<(!doctype html|html)",
        takes_encoding=True,
        version=_version("turbohtml"),
        order=12,
    )
    for name, suffixes in _OFFICE.items():
        yield office(name, suffixes=suffixes.split())
    yield office("rtf", suffixes=[".rtf"], looks_like=rb"\{\\rtf")
    yield _reader(
        "mail",
        f"{__name__}._mail.reading:read",
        suffixes=[".eml", ".mbox", ".mht", ".mhtml", ".msg"],
        looks_like=_MAIL,
        takes_encoding=True,
        takes_reading=True,
        version=_version("turbohtml", "python-oxmsg"),
    )
    yield _reader(
        "notebook",
        f"{__name__}._notebook:read",
        suffixes=[".ipynb"],
        looks_like=rb'\{\s*"cells"\s*:',
        version=_version("turbohtml"),
    )
    yield _reader(
        "picture",
        f"{__name__}._pictures:read",
        suffixes=_PICTURES.split(),
        looks_like=rb"\x89PNG\r\n|\xff\xd8\xff",
        takes_reading=True,
        version=_version("rapidocr"),
    )
