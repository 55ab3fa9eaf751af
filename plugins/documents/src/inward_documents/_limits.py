"""Sizes past which a file is refused, since reading it would take gigabytes."""

from pathlib import Path

from inward.documents import DocumentError

MAX_MARKUP_BYTES = 64 << 20
MAX_FILE_BYTES = 1 << 30  # with its pictures or attachments


def check_size(path: Path, size: int, limit: int, what: str) -> None:
    """Refuse a file with more than `limit` of `what`, such as "bytes of markup"."""
    if size > limit:
        raise DocumentError(
            f"{path} holds {size:,} {what}; the limit is {limit:,}.",
            recovery="Split it into smaller files.",
        )


def content_of(path: Path, limit: int = MAX_FILE_BYTES) -> bytes:
    check_size(path, path.stat().st_size, limit, "bytes")
    return path.read_bytes()


def protected(path: Path) -> DocumentError:
    return DocumentError(
        f"{path} is protected by a password.", recovery="Save a copy without the password."
    )
