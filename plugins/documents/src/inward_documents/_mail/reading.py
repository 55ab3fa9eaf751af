"""The headers that people read, the text, and each attachment as its own reader gives it."""

import codecs
import mailbox
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from attrs import evolve

from inward.documents import DocumentError, DocumentText, Reading, Section, decode
from inward_documents._limits import MAX_FILE_BYTES, check_size
from inward_documents._mail.letters import Letter, from_mime, from_outlook, parsed
from inward_documents._mail.quoting import marked

_OUTLOOK, _SEPARATOR = b"\xd0\xcf\x11\xe0", b"From "
_MOST_WARNINGS = 10


def read(path: Path, *, reading: Reading, encoding: str | None = None) -> DocumentText:
    check_size(path, size := path.stat().st_size, MAX_FILE_BYTES, "bytes")
    with path.open("rb") as file:
        start = file.read(16).removeprefix(codecs.BOM_UTF8)
    writer, decoding = _Writer(reading), partial(decode, path=path, encoding=encoding)
    if not start.startswith(_SEPARATOR):
        if start.startswith(_OUTLOOK):
            letter = from_outlook(path)
        else:
            letter = from_mime(parsed(path.read_bytes().removeprefix(codecs.BOM_UTF8)), decoding)
        if letter.is_encrypted and not any(letter.texts):
            raise DocumentError(f"{path} is encrypted.", recovery="Save a decrypted copy.")
        if letter.is_encrypted:
            writer.warn("A part of it is encrypted, and was not read.")
        writer.add(letter)
        return writer.whole(letter.subject)
    done, subjects = 0, []
    for number, content in enumerate(_messages_in(path), start=1):
        reading.progress(f"Reading {path.name}", done := done + len(content), size, unit="bytes")
        try:
            letter = from_mime(parsed(content), decoding)
        except MemoryError:
            raise
        except Exception as error:  # noqa: BLE001 - the library has no one error for odd mail
            writer.warn(f"Message {number} could not be read ({type(error).__name__}).")
            continue
        if letter.is_encrypted:
            writer.warn(
                f"Message {number}, {letter.subject!r:.60}, is encrypted, and was not read."
            )
        subjects.append(letter.subject)
        writer.add(letter)
    return writer.whole(subjects[0] if len(subjects) == 1 else path.stem)


def _messages_in(path: Path) -> Iterator[bytes]:
    """A line of a text that starts with "From " starts no message, since no headers follow it."""
    with ExitStack() as stack, path.open("rb") as file:
        if file.read(3) == codecs.BOM_UTF8:  # it would hide the first message
            path = Path(stack.enter_context(TemporaryDirectory(prefix="inward-")), "mailbox")
            with path.open("wb") as copy:
                shutil.copyfileobj(file, copy)
        box, pieces = stack.enter_context(closing(mailbox.mbox(path, create=False))), list[bytes]()
        for key in box.iterkeys():
            whole = box.get_bytes(key, from_=True)
            content = whole.partition(b"\n")[2]
            if pieces and not {"from", "date", "subject", "message-id"} & _header_names(content):
                pieces.append(whole)
                continue
            if pieces:
                yield b"\n".join(pieces)
            pieces = [content]
        yield b"\n".join(pieces)


def _header_names(content: bytes) -> set[str]:
    head = content.replace(b"\r\n", b"\n").partition(b"\n\n")[0].decode("latin-1").lower()
    return (
        {line.partition(":")[0] for line in head.split("\n") if line}
        if content[:1].strip()
        else set()
    )


class _Writer:
    def __init__(self, reading: Reading) -> None:
        self._reading, self._pieces, self._length = reading, list[str](), 0
        self._sections = [Section(0)]
        self._warnings: dict[str, None] = {}  # in order, and each once

    def warn(self, warning: str) -> None:
        self._warnings[warning] = None

    def add(self, letter: Letter) -> None:
        if self._sections[-1].inside:
            self._sections.append(Section(self._length))
        names = ", ".join(" ".join(name.split()) for name, _ in letter.attachments)
        headers = {**letter.headers, "Attachments": names}
        self._write(letter.subject and f"# {' '.join(letter.subject.split())}")
        self._write("\n".join(f"{name}: {value}" for name, value in headers.items() if value))
        for text in letter.texts:
            self._write(marked(text, letter.subject))
        for warning in letter.warnings:
            self.warn(warning)
        for name, content in letter.attachments:
            self._attach(" ".join(name.split())[-200:], content)

    def whole(self, title: str) -> DocumentText:
        warnings = list(self._warnings)
        if more := len(warnings[_MOST_WARNINGS:]):
            warnings[_MOST_WARNINGS:] = [f"Further warnings: {more:,}."]
        sections = self._sections if self._sections[1:] else []
        return DocumentText(
            "\n\n".join(self._pieces), warnings=warnings, title=title, sections=sections
        )

    def _attach(self, name: str, content: bytes) -> None:
        try:
            inner = self._reading.attachment(name, content)
        except DocumentError as error:
            if error.code != "E_NO_TEXT":
                advice = (
                    f" {error.recovery}" if error.code in ("E_NO_READER", "E_SCANNED_PDF") else ""
                )
                self.warn(f"An attachment was not read. {error.message}{advice}")
            return
        has_pages = "\f" in inner.text or content.startswith(b"%PDF-")
        first, *others = inner.sections or [Section(0, page=1 if has_pages else None)]
        self._sections.append(evolve(first, start=self._length, inside=(name, *first.inside)))
        self._write(f"# Attachment: {name}")
        self._sections += (
            evolve(each, start=self._length + each.start, inside=(name, *each.inside))
            for each in others
        )
        self._write(inner.text)
        for warning in inner.warnings:
            self.warn(f"{name}: {warning}")

    def _write(self, text: str) -> None:
        if text:
            self._pieces.append(text)
            self._length += len(text) + 2
