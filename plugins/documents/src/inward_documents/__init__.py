"""Readers for PDF, Word and HTML."""

from collections.abc import Iterator

import inward

__all__: list[str] = []


@inward.hookimpl
def inward_document_readers() -> Iterator[inward.DocumentReader]:
    yield inward.DocumentReader(
        "pdf", f"{__name__}._pdf:read", suffixes=[".pdf"], signature=b"%PDF-", order=10
    )
    yield inward.DocumentReader("word", f"{__name__}._word:read", suffixes=[".docx"], order=11)
    yield inward.DocumentReader(
        "html", f"{__name__}._html:read", suffixes=[".html", ".htm", ".xhtml"], order=12
    )
