"""A user's file as text, whatever its format."""

from inward.documents._document import Document, DocumentError, decode_text

__all__ = ["Document", "DocumentError", "decode_text"]
