"""A source file: its hash, its text, and whether it has stayed as it was."""

import os
import re
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path

from inward._absences import how_to_get
from inward._collector import Provider
from inward._declarations import DocumentReader
from inward._errors import InwardError, describe
from inward._kernel import Kernel
from inward._support.stamps import identity_of
from inward.documents._cache import CachedText
from inward.documents._content import GZIP, as_plain_file, check_size, content_of
from inward.documents._text import DocumentError, DocumentText, check_encoding, decode
from inward.storage import cached_hash, sha256_file

URL = re.compile(r"[a-zA-Z][a-zA-Z0-9+.-]+://")
_SAMPLE_BYTES = 4096
_NEEDS_A_READER = re.compile(r"\.(pdf|docx?|x?html?|pptx?|xlsx?|od[tsp]|epub|rtf|eml|ipynb)$")


class Document:
    """A local file, by its resolved path. Its `text` is read when it is first asked for.

    `encoding` is for a text whose encoding would otherwise be guessed. What a reader gives is
    cached in the home under the file's hash and the reader's version, unless `cache` is false.
    """

    def __init__(
        self,
        kernel: Kernel,
        source: str | os.PathLike[str],
        *,
        encoding: str | None = None,
        cache: bool = True,
    ) -> None:
        if (name := os.fspath(source)) == "-" or URL.match(name):
            raise DocumentError(
                f"The source {name} is not a local file, so it could never be checked again.",
                recovery="Save it to a file, and name that file.",
            )
        self._kernel, self.encoding, self._may_cache = kernel, check_encoding(encoding), cache
        self.path = Path(name)
        with self._reading():
            self.path = Path(os.path.realpath(os.path.expanduser(name)))
            if not stat.S_ISREG(self.path.stat().st_mode):
                kind = "a folder" if self.path.is_dir() else "not a regular file"
                raise DocumentError(f"The source {self.path} is {kind}.", recovery="Name one file.")
            _, _, stamp = self._identity = identity_of(self.path)
        self.size, self._is_settled = stamp.size, stamp.is_settled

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
            if identity_of(self.path) != self._identity or (
                not self._is_settled and cached_hash(sha256_file, self.path) != self.hash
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
        if self._provider:
            return self._provider.declaration
        if _NEEDS_A_READER.search(name.lower()) or start.startswith(b"%PDF-"):
            raise DocumentError(
                f"No installed plugin reads {self.path}.",
                recovery=how_to_get(self._kernel, "readers", only_if_known=True)
                or "Install a reader of such documents.",
                code="E_NO_READER",
            )
        return None

    @cached_property
    def _provider(self) -> Provider[DocumentReader] | None:
        return self._reader_of(*self._inside)

    def _reader_of(self, name: str, start: bytes) -> Provider[DocumentReader] | None:
        providers = self._kernel.providers(DocumentReader)
        readers = [provider.declaration for provider in providers]
        fitting = [r for r in readers if r.signature and start.startswith(r.signature)]
        fitting += (r for r in readers if name.lower().endswith(r.suffixes))
        if not Path(name).suffix:
            fitting += (r for r in readers if r.looks_like and re.match(r.looks_like, start))
        return providers[readers.index(fitting[0])] if fitting else None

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
            content = self._read_once(self.reader) if self.reader else self._read_plain()
        if not re.search(r"[^\s\x00-\x1f\x7f]", content.text):
            raise DocumentError(
                " ".join([f"The source {self.path} is empty of text.", *content.warnings]),
                recovery="Name a file that holds some text.",
            )
        text = content.text.replace("\r\n", "\n").replace("\r", "\n")
        return DocumentText(text, warnings=content.warnings)

    def _read_once(self, reader: DocumentReader) -> DocumentText:
        if not (self._may_cache and self._provider):
            return self._read_with(reader)
        plugin, suffix = self._provider.plugin, Path(self._inside[0]).suffix.lower()
        encoding = self.encoding if reader.takes_encoding else None
        reading = plugin.key, plugin.version, reader.name, reader.version, suffix, encoding
        cached = CachedText(self._kernel.home, self.hash, self.size, reading)
        if not (content := cached.load()):
            content = self._read_with(reader)
            with suppress(DocumentError):  # the text of a file that changed belongs to no hash
                self.check_unchanged()
                cached.store(content)
        return content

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
