"""A user's file as text, whatever its format."""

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
