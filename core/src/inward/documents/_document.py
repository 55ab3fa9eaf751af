"""A source file: its hash, its text, and whether it has stayed as it was."""

import codecs
import os
import re
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path

from inward._declarations import DocumentReader
from inward._errors import InwardError, describe
from inward._kernel import Kernel
from inward._support.environment import extra_command
from inward.storage import cached_hash, sha256_file
from inward.storage._hashes import stamp_of

MAX_TEXT_BYTES = 256 << 20
URL = re.compile(r"[a-zA-Z][a-zA-Z0-9+.-]+://")
# An edit within one tick of the clock leaves a file's times as they were. A larger file than this
# takes longer than a tick to hash.
_ALWAYS_REHASH_BYTES = 16 << 20
_ANY_BYTES = "latin-1"  # always decodes, so the library never goes on to guess
_MARKS_WITH_ZEROS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)
_NOTHING_BUT_A_MARK = (b"", codecs.BOM_UTF8, *_MARKS_WITH_ZEROS)
_SAMPLE_BYTES = 4096
_LATIN_1 = re.compile(r"iso.?8859.1|latin.?1", re.IGNORECASE)
_NEEDS_A_READER = (".pdf", ".docx", ".html", ".htm", ".xhtml")


class DocumentError(InwardError):
    """The source is missing, or holds no text that can be read."""

    code = "E_DOCUMENT"


class Document:
    """A local file, by its resolved path. Its `text` is read when it is first asked for."""

    def __init__(self, kernel: Kernel, source: str | os.PathLike[str]) -> None:
        if (name := os.fspath(source)) == "-" or URL.match(name):
            raise DocumentError(
                f"The source {name} is not a local file, so it could never be checked again.",
                recovery="Save it to a file, and name that file.",
            )
        self._kernel = kernel
        self.path = Path(name)
        with self._reading():
            self.path = Path(os.path.realpath(os.path.expanduser(name)))
        if any("\ud800" <= character <= "\udfff" for character in str(self.path)):
            raise DocumentError(
                f"The path {self.path} is not UTF-8, so a manifest cannot record it.",
                recovery="Rename the file or its folder.",
            )
        with self._reading():
            if not stat.S_ISREG(self.path.stat().st_mode):
                kind = "a folder" if self.path.is_dir() else "not a regular file"
                raise DocumentError(f"The source {self.path} is {kind}.", recovery="Name one file.")
            self._stamp = stamp_of(self.path)
        self.size = self._stamp.size

    def __fspath__(self) -> str:
        return str(self.path)

    @cached_property
    def hash(self) -> str:
        """The SHA-256 of the file's bytes."""
        with self._reading():
            return cached_hash(sha256_file, self.path)

    @cached_property
    def text(self) -> str:
        """The text, with `\\n` for every line end, whatever the file's format and encoding."""
        with self._reading():
            text = self._read_with(self.reader) if self.reader else self._read_plain()
        if not re.search(r"[^\s\x00-\x1f\x7f]", text):
            raise DocumentError(
                f"The source {self.path} is empty of text.",
                recovery="Name a file that holds some text.",
            )
        return text.replace("\r\n", "\n").replace("\r", "\n")

    def check_unchanged(self) -> None:
        """Refuse a file that was written to since it was opened."""
        with self._reading():
            is_small = self.size <= _ALWAYS_REHASH_BYTES
            if stamp_of(self.path) != self._stamp or (
                is_small and sha256_file(self.path) != self.hash
            ):
                raise DocumentError(
                    f"The source {self.path} changed while it was being read.",
                    recovery="Try again once nothing writes to it.",
                    code="E_SOURCE_CHANGED",
                )

    @cached_property
    def reader(self) -> DocumentReader | None:
        """What reads this file, unless it is plain text."""
        with self._reading(), self.path.open("rb") as file:
            start = file.read(64)
        readers, name = self._kernel.declared(DocumentReader), self.path.name.lower()
        fitting = [r for r in readers if r.signature and start.startswith(r.signature)]
        fitting += (r for r in readers if name.endswith(r.suffixes))
        if not fitting and (name.endswith(_NEEDS_A_READER) or start.startswith(b"%PDF-")):
            raise DocumentError(
                f"No installed plugin reads {self.path}.",
                recovery=f"Add readers for PDF, Word and HTML: {extra_command('documents')}",
                code="E_NO_READER",
            )
        return fitting[0] if fitting else None

    def _read_with(self, reader: DocumentReader) -> str:
        try:
            text = reader.read(self.path)
            if not isinstance(text, str):
                raise TypeError(f"it gave a {type(text).__name__}, not text")
        except InwardError:
            raise
        except (Exception, SystemExit) as error:
            raise DocumentError(
                f"The {reader.name} reader cannot read {self.path}: {describe(error)}",
                recovery="Check that the file opens in its own program, and save it again.",
            ) from error
        return text

    def _read_plain(self) -> str:
        if self.size > MAX_TEXT_BYTES:
            raise DocumentError(
                f"The source {self.path} has {self.size:,} bytes; text may have "
                f"{MAX_TEXT_BYTES:,}.",
                recovery="Split it into smaller files.",
            )
        with self.path.open("rb") as file:
            start = file.read(_SAMPLE_BYTES)
            if b"\0" in start and not start.startswith(_MARKS_WITH_ZEROS):
                decode_text(start, self.path)  # refuses a binary file before the rest is read
            return decode_text(start + file.read(), self.path)

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise DocumentError(
                f"Cannot read the source {self.path}: {error.strerror}.",
                recovery="Check the path, and that you may read the file.",
            ) from error


def decode_text(data: bytes, path: Path, *, declared: str | None = None) -> str:
    """The text of a file in UTF-8 or Windows-1252, or in Unicode with a byte order mark.

    An encoding that the file `declared` is tried after UTF-8. As on the web, Latin-1 means
    Windows-1252.
    """
    if data in _NOTHING_BUT_A_MARK:  # which the library would misread, or warn about
        return ""
    if b"\0" not in data:
        with suppress(UnicodeDecodeError):  # importing the library takes a tenth of an answer
            return data.decode("utf-8-sig")
    # It tries encodings in order. Statistical detectors misread short or unusual texts.
    from bs4.dammit import UnicodeDammit

    other = declared if declared and not _LATIN_1.fullmatch(declared) else "cp1252"
    decoded = UnicodeDammit(data, user_encodings=("utf-8", other, "cp1252", _ANY_BYTES))
    text = decoded.unicode_markup or ""
    contradicts_mark = decoded.detector.sniffed_encoding not in (None, decoded.original_encoding)
    if decoded.original_encoding == _ANY_BYTES or "\0" in text or contradicts_mark:
        raise DocumentError(
            f"{path} is binary, damaged, or text in another encoding than UTF-8, Windows-1252 "
            "or UTF-16 with a byte order mark.",
            recovery="Name a text file, or save this one as UTF-8.",
        )
    return text
