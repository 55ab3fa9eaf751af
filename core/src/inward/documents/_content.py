"""A file's bytes, unpacked if it is gzipped, within the limit."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from inward.documents._text import DocumentError

GZIP = b"\x1f\x8b\x08"
MAX_TEXT_BYTES = 256 << 20
_BLOCK_BYTES = 1 << 20


def check_size(path: Path, size: int) -> None:
    if size > MAX_TEXT_BYTES:
        raise DocumentError(
            f"The source {path} has {size:,} bytes; text may have {MAX_TEXT_BYTES:,}.",
            recovery="Split it into smaller files.",
        )


def content_of(path: Path, *, is_packed: bool, first: int = -1) -> bytes:
    """All of it, or only its `first` bytes."""
    if not is_packed:
        with path.open("rb") as file:
            return file.read(first)
    import gzip
    import zlib

    try:
        with gzip.open(path) as packed:
            # It is measured first, so that one that is too large never fills the memory.
            while first < 0 and packed.read(_BLOCK_BYTES):
                if packed.tell() > MAX_TEXT_BYTES:
                    raise DocumentError(
                        f"The source {path} unpacks to more than {MAX_TEXT_BYTES:,} bytes.",
                        recovery="Unpack it, and split it into smaller files.",
                    )
            packed.seek(0)
            return packed.read(first)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise DocumentError(
            f"The source {path} is a damaged gzip file: {error}.", recovery="Get it again."
        ) from None


@contextmanager
def as_plain_file(path: Path, name: str, *, is_packed: bool) -> Iterator[Path]:
    """The file itself, or for as long as it is needed an unpacked copy of that name."""
    if not is_packed:
        yield path
        return
    from tempfile import TemporaryDirectory

    with TemporaryDirectory(prefix="inward-") as folder:
        (copy := Path(folder, name)).write_bytes(content_of(path, is_packed=True))
        yield copy
