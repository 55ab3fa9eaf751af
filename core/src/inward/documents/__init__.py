"""A user's file as text, whatever its format."""

from typing import TYPE_CHECKING

from inward._lazy import lazy_exports

if TYPE_CHECKING:
    from inward.documents._document import Document
    from inward.documents._reading import Reading
    from inward.documents._text import (
        DocumentError,
        DocumentText,
        Section,
        check_encoding,
        decode,
        decode_text,
    )

__all__ = [
    "Document",
    "DocumentError",
    "DocumentText",
    "Reading",
    "Section",
    "check_encoding",
    "decode",
    "decode_text",
]
__getattr__ = lazy_exports(__all__, *(f"{__name__}._{n}" for n in ("text", "reading", "document")))
