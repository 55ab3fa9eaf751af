"""A source file: its hash, its text, and whether it has stayed as it was."""

import os
import re
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

from inward._absences import how_to_get
from inward._declarations import DocumentReader
from inward._errors import InwardError, describe
from inward._kernel import Kernel
from inward.documents._content import GZIP, as_plain_file, check_size, content_of
from inward.documents._text import DocumentError, DocumentText, check_encoding, decode
from inward.storage import cached_hash, sha256_file
from inward.storage._hashes import stamp_of

URL = re.compile(r"[a-zA-Z][a-zA-Z0-9+.-]+://")
# An edit within one tick of the clock leaves a file's times as they were. A larger file than this
# takes longer than a tick to hash.
_ALWAYS_REHASH_BYTES = 16 << 20
_SAMPLE_BYTES = 4096
_NEEDS_A_READER = re.compile(r"\.(pdf|docx?|x?html?|pptx?|xlsx?|od[tsp]|epub|rtf|eml|ipynb)$")


class Document:
    """A local file, by its resolved path. Its `text` is read when it is first asked for.

    `encoding` is for a text whose encoding would otherwise be guessed.
    """

    def __init__(
        self, kernel: Kernel, source: str | os.PathLike[str], *, encoding: str | None = None
    ) -> None:
        if (name := os.fspath(source)) == "-" or URL.match(name):
            raise DocumentError(
                f"The source {name} is not a local file, so it could never be checked again.",
                recovery="Save it to a file, and name that file.",
            )
        self._kernel, self.encoding = kernel, check_encoding(encoding)
        self.path = Path(name)
        with self._reading():
            self.path = Path(os.path.realpath(os.path.expanduser(name)))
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

    @property
    def text(self) -> str:
        """The text, with `\\n` for every line end, whatever the file's format and encoding."""
        return self._content.text

    @property
    def warnings(self) -> tuple[str, ...]:
        """What was guessed or left unread in making the `text`, a sentence each."""
        return self._content.warnings

    @property
    def was_read(self) -> bool:
        """Whether anything has needed its text. A profile may take a file as it is."""
        return "_content" in vars(self)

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
        """What reads this file, or the file that it unpacks to, unless that is plain text."""
        name, start = self._inside
        if reader := self._reader_of(name, start):
            return reader
        if _NEEDS_A_READER.search(name.lower()) or start.startswith(b"%PDF-"):
            raise DocumentError(
                f"No installed plugin reads {self.path}.",
                recovery=how_to_get(self._kernel, "readers", only_if_known=True)
                or "Install a reader of such documents.",
                code="E_NO_READER",
            )
        return None

    def _reader_of(self, name: str, start: bytes) -> DocumentReader | None:
        readers = self._kernel.declared(DocumentReader)
        fitting = [r for r in readers if r.signature and start.startswith(r.signature)]
        fitting += (r for r in readers if name.lower().endswith(r.suffixes))
        if not Path(name).suffix:
            fitting += (r for r in readers if r.looks_like and re.match(r.looks_like, start))
        return fitting[0] if fitting else None

    @cached_property
    def _is_packed(self) -> bool:
        with self._reading():
            start = content_of(self.path, is_packed=False, first=_SAMPLE_BYTES)
        return start.startswith(GZIP) and not self._reader_of(self.path.name, start)

    @cached_property
    def _inside(self) -> tuple[str, bytes]:
        """The name and the first bytes of the file, once it is unpacked."""
        name = re.sub(r"(?i)(?<=.)\.gz$", "", self.path.name) if self._is_packed else self.path.name
        with self._reading():
            return name, content_of(self.path, is_packed=self._is_packed, first=_SAMPLE_BYTES)

    @cached_property
    def _content(self) -> DocumentText:
        with self._reading():
            content = self._read_with(self.reader) if self.reader else self._read_plain()
        if not re.search(r"[^\s\x00-\x1f\x7f]", content.text):
            raise DocumentError(
                " ".join([f"The source {self.path} is empty of text.", *content.warnings]),
                recovery="Name a file that holds some text.",
            )
        text = content.text.replace("\r\n", "\n").replace("\r", "\n")
        return DocumentText(text, warnings=content.warnings)

    def _read_with(self, reader: DocumentReader) -> DocumentText:
        options = {"encoding": self.encoding} if reader.takes_encoding else {}
        with as_plain_file(self.path, self._inside[0], is_packed=self._is_packed) as path:
            try:
                found = reader.read(path, **options)
                if not isinstance(found, str | DocumentText):
                    raise TypeError(f"it gave a {type(found).__name__}, not text")
            except InwardError as error:
                error.message = error.message.replace(str(path), str(self.path))
                raise
            except (Exception, SystemExit) as error:
                raise DocumentError(
                    f"The {reader.name} reader cannot read {self.path}: {describe(error)}",
                    recovery="Check that the file opens in its own program, and save it again.",
                ) from error
        return DocumentText(found) if isinstance(found, str) else found

    def _read_plain(self) -> DocumentText:
        if not self._is_packed:
            check_size(self.path, self.size)
        if b"\0" in (start := self._inside[1]):  # refuses a binary file before the rest is read
            decode(start, self.path, encoding=self.encoding)
        content = content_of(self.path, is_packed=self._is_packed)
        return decode(content, self.path, encoding=self.encoding)

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise DocumentError(
                f"Cannot read the source {self.path}: {error.strerror}.",
                recovery="Check the path, and that you may read the file.",
            ) from error
