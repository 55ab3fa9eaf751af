"""A source file: its hash, its text, and whether it has stayed as it was."""

import os
import re
import stat
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from inward._absences import how_to_get
from inward._collector import Provider
from inward._declarations import DocumentReader
from inward._errors import InwardError
from inward._kernel import Kernel
from inward._support.lazy import lazy
from inward._support.stamps import identity_of
from inward._values import Progress, no_progress
from inward.documents._cache import CachedText
from inward.documents._content import GZIP, as_plain_file, check_size, content_of
from inward.documents._reading import Reading
from inward.documents._running import CRASHED, crashed, run_reader
from inward.documents._text import (
    DocumentError,
    DocumentText,
    Section,
    check_encoding,
    decode,
    with_line_feeds,
)
from inward.storage import cached_hash, sha256_file

URL = re.compile(r"[a-zA-Z][a-zA-Z0-9+.-]+://")
MAX_DEPTH = 4  # of attachments inside attachments
_SAMPLE_BYTES = 4096
_QUIET_SECONDS = 1.0  # most files are read sooner, and a folder's own progress says enough
_FIRST_HEADING = re.compile(r"\A\s*(?:---\n(?:.*\n)*?---\s+)?#{1,6} +(.+)")
_MAX_TITLE = 200
_NEEDS_A_READER = re.compile(r"\.(pdf|docx?|x?html?|pptx?|xlsx?|od[tsp]|epub|rtf|eml|ipynb)$")


class Document:
    """A local file, by its resolved path. Its `text` is read when it is first asked for.

    `encoding` is for a text whose encoding would otherwise be guessed. What a reader gives is
    cached in the home under the file's hash and the reader's version, unless `cache` is false.
    A reading that takes long is reported to `progress`.
    """

    _depth = 0

    def __init__(
        self,
        kernel: Kernel,
        source: str | os.PathLike[str],
        *,
        encoding: str | None = None,
        cache: bool = True,
        progress: Progress = no_progress,
    ) -> None:
        if (name := os.fspath(source)) == "-" or URL.match(name):
            raise DocumentError(
                f"The source {name} is not a local file, so it could never be checked again.",
                recovery="Save it to a file, and name that file.",
            )
        self._kernel, self.encoding, self._may_cache = kernel, check_encoding(encoding), cache
        self.path, self._progress = Path(name), progress
        with self._reading():
            self.path = Path(os.path.realpath(os.path.expanduser(name)))
            if not stat.S_ISREG(self.path.stat().st_mode):
                kind = "a folder" if self.path.is_dir() else "not a regular file"
                raise DocumentError(f"The source {self.path} is {kind}.", recovery="Name one file.")
            _, _, stamp = self._identity = identity_of(self.path)
        self.size, self._is_settled = stamp.size, stamp.is_settled

    def __fspath__(self) -> str:
        return str(self.path)

    @lazy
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
    def title(self) -> str | None:
        """The title that its reader has found, or else a heading that opens it."""
        title = self._content.title
        if not title and (self.reader or self._inside[0].lower().endswith((".md", ".markdown"))):
            heading = _FIRST_HEADING.match(self.text, 0, _SAMPLE_BYTES)
            title = heading[1] if heading else None
        return " ".join((title or "").split())[:_MAX_TITLE] or None

    @property
    def sections(self) -> tuple[Section, ...]:
        """Which stretches of the `text` are from attachments or from OCR, if any are."""
        return self._content.sections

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

    @lazy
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

    @lazy
    def _provider(self) -> Provider[DocumentReader] | None:
        return self._reader_of(*self._inside)

    @lazy
    def _providers(self) -> list[Provider[DocumentReader]]:
        return self._kernel.providers(DocumentReader)

    def _reader_of(self, name: str, start: bytes) -> Provider[DocumentReader] | None:
        readers = [provider.declaration for provider in self._providers]
        fitting = [r for r in readers if r.signature and start.startswith(r.signature)]
        fitting += (r for r in readers if name.lower().endswith(r.suffixes))
        if not Path(name).suffix:
            fitting += (r for r in readers if r.looks_like and re.match(r.looks_like, start))
        return self._providers[readers.index(fitting[0])] if fitting else None

    @lazy
    def _is_packed(self) -> bool:
        with self._reading():
            start = content_of(self.path, is_packed=False, first=_SAMPLE_BYTES)
        return start.startswith(GZIP) and not self._reader_of(self.path.name, start)

    @lazy
    def _inside(self) -> tuple[str, bytes]:
        """The name and the first bytes of the file, once it is unpacked."""
        name = re.sub(r"(?i)(?<=.)\.gz$", "", self.path.name) if self._is_packed else self.path.name
        with self._reading():
            return name, content_of(self.path, is_packed=self._is_packed, first=_SAMPLE_BYTES)

    @lazy
    def _content(self) -> DocumentText:
        with self._reading():
            content = self._read_once(self.reader) if self.reader else self._read_plain()
        if not re.search(r"[^\s\x00-\x1f\x7f]", content.text):
            raise DocumentError(
                " ".join([f"The source {self.path} is empty of text.", *content.warnings]),
                recovery="Name a file that holds some text.",
            )
        return with_line_feeds(content)

    def _read_once(self, reader: DocumentReader) -> DocumentText:
        if not self._may_cache:
            return self._read_with(reader)
        suffix = Path(self._inside[0]).suffix.lower()
        encoding = reader.takes_encoding and self.encoding
        # Any reader may be asked for its attachments.
        involved = self._providers if reader.takes_reading else []
        versions = [
            (plugin.key, plugin.version, each.name, each.version)
            for each, plugin in filter(None, [self._provider, *involved])
        ]
        cached = self._cached(how := (versions, suffix, encoding))
        if content := cached.load():
            return content
        crash = self._cached((how, self.path, self._identity[2]))
        if recorded := crash.load():
            raise crashed(recorded.text)
        try:
            content = self._read_with(reader)
        except DocumentError as error:
            if error.code == CRASHED:
                crash.store(DocumentText(error.message))
            raise
        self._store(cached, content)
        return content

    def _cached(self, how: object) -> CachedText:
        return CachedText(self._kernel.home, self.hash, self.size, how)

    def _store(self, cached: CachedText, content: DocumentText) -> None:
        with suppress(DocumentError):  # the text of a file that changed belongs to no hash
            self.check_unchanged()
            cached.store(content)

    def _read_with(self, reader: DocumentReader) -> DocumentText:
        options: dict[str, object] = {"encoding": self.encoding} if reader.takes_encoding else {}
        if reader.takes_reading:
            options["reading"] = Reading(
                progress=partial(self._report, time.monotonic() + _QUIET_SECONDS),
                attachment=self._attachment,
                keep=self._keep,
                recall=self._recall,
            )
        with as_plain_file(self.path, self._inside[0], is_packed=self._is_packed) as path:
            try:
                return run_reader(reader, path, options)
            except InwardError as error:
                _rename(error, path, str(self.path))
                raise

    def _report(
        self, since: float, label: str, done: int = 0, total: int | None = None, *, unit: str = ""
    ) -> None:
        if time.monotonic() >= since:
            self._progress(label, done, total, unit=unit)

    def _keep(self, key: str, text: str) -> None:
        if self._may_cache:
            self._store(self._cached(key), DocumentText(text))

    def _recall(self, key: str) -> str | None:
        kept = self._cached(key).load() if self._may_cache else None
        return kept.text if kept else None

    def _attachment(self, name: str, content: bytes) -> DocumentText:
        from tempfile import TemporaryDirectory

        if self._depth == MAX_DEPTH:
            raise DocumentError(
                f"{name} lies more than {MAX_DEPTH} attachments deep.",
                recovery="Save it as a file of its own.",
            )
        harmless = re.sub(r"[^\w. -]", "_", name)[-60:].strip(". ") or "attachment"
        with TemporaryDirectory(prefix="inward-") as folder:
            with self._reading():
                (path := Path(os.path.realpath(folder), harmless)).write_bytes(content)
            try:
                return _Attachment(self, path)._content
            except InwardError as error:
                _rename(error, path, name)
                raise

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


class _Attachment(Document):
    """A passing copy. What its reader keeps belongs to the file that it came in."""

    def __init__(self, outer: Document, path: Path) -> None:
        kernel, progress = outer._kernel, outer._progress
        super().__init__(kernel, path, encoding=outer.encoding, cache=False, progress=progress)
        self._outer, self._depth = outer, outer._depth + 1

    def _keep(self, key: str, text: str) -> None:
        self._outer._keep(f"{self.hash} {key}", text)

    def _recall(self, key: str) -> str | None:
        return self._outer._recall(f"{self.hash} {key}")


def _rename(error: InwardError, copy: Path, name: str) -> None:
    error.message = error.message.replace(str(copy), name)
    error.args = (error.message,)
