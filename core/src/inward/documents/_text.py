"""Bytes as text, and what must be said about a text."""

import codecs
import logging
import re
from bisect import bisect_left
from contextlib import suppress
from pathlib import Path

from attrs import evolve, field, frozen
from attrs.validators import deep_iterable, ge, instance_of, optional

from inward._errors import InwardError, UsageError

_log = logging.getLogger("inward.documents")
_MARKS = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)


class DocumentError(InwardError):
    """The source is missing, or holds no text that can be read."""

    code = "E_DOCUMENT"


def _sentences(value: str | tuple[str, ...] | list[str]) -> tuple[str, ...]:
    return (value,) if isinstance(value, str) else tuple(value)


@frozen
class Section:
    """The text from `start` up to the next section. A collection's part lies in one section.

    `inside` names the attachment that it is from, the outermost first. `page` is the page on which
    it starts, if it has pages.
    """

    start: int = field(validator=ge(0))
    inside: tuple[str, ...] = field(default=(), converter=_sentences, kw_only=True)
    page: int | None = field(default=None, kw_only=True)
    is_ocr: bool = field(default=False, kw_only=True)


def _in_order(sections: tuple[Section, ...] | list[Section]) -> tuple[Section, ...]:
    return tuple(sorted(sections, key=lambda section: section.start))


@frozen
class DocumentText:
    """A file's text. Each of its `warnings` is a sentence on what was guessed or left unread.

    It needs `sections` only if some of it is from an attachment or from OCR.
    """

    text: str = field(validator=instance_of(str))
    warnings: tuple[str, ...] = field(
        default=(), converter=_sentences, validator=deep_iterable(instance_of(str)), kw_only=True
    )
    title: str | None = field(default=None, validator=optional(instance_of(str)), kw_only=True)
    sections: tuple[Section, ...] = field(default=(), converter=_in_order, kw_only=True)


def with_line_feeds(content: DocumentText) -> DocumentText:
    """With `\\n` for every line end."""
    pairs = [end.start() for end in re.finditer("\r\n", content.text)] if content.sections else []
    return evolve(
        content,
        text=content.text.replace("\r\n", "\n").replace("\r", "\n"),
        sections=[evolve(s, start=s.start - bisect_left(pairs, s.start)) for s in content.sections],
    )


def check_encoding(name: str | None) -> str | None:
    """Python's own name for an encoding. Raises `UsageError` if it knows none such."""
    if name is None:
        return None
    try:
        b"a".decode(name, "replace")
    except (LookupError, ValueError):
        raise UsageError(
            f"There is no encoding {name!r:.80}.",
            recovery="Name one such as utf-8, windows-1252, koi8-r, gbk or shift_jis.",
        ) from None
    return codecs.lookup(name).name


def decode(data: bytes, path: Path, *, encoding: str | None = None) -> DocumentText:
    """The text of the file at `path`, from its bytes. Raises `DocumentError` if they are binary.

    What is not Unicode by its form is read as `encoding`, or else by a guess, with a warning.
    """
    if b"\0" not in data and b"\x1b$" not in data:  # UTF-16 and ISO 2022 pass for UTF-8
        with suppress(UnicodeDecodeError):
            return DocumentText(data.decode("utf-8-sig"))
    is_marked = data.startswith(_MARKS)
    name = encoding if encoding and not is_marked else _detect(data)
    if not name or "\0" in (text := data.decode(name, "replace")):
        raise DocumentError(
            f"{path} is binary, damaged, or text in another encoding than was tried.",
            recovery="Name a text file. If this is one, give its --encoding.",
        )
    warnings = []
    if not encoding and not is_marked:
        advice = "To name it, give --encoding."
        if _is_mostly_utf8(data):
            advice = "It may be UTF-8 with stray bytes; then give --encoding utf-8."
        warnings.append(f"Its encoding was guessed to be {name}. {advice}")
    if lost := text.count("\ufffd"):
        warnings.append(f"Bytes that are not {name} were replaced by \ufffd: {lost:,}.")
    return DocumentText(text, warnings=tuple(warnings))


def decode_text(data: bytes, path: Path, *, declared: str | None = None) -> str:
    """As `decode`, but its warnings are logged. An unknown `declared` encoding is passed over.

    Raises `DocumentError` for data that is no text.
    """
    encoding = None
    with suppress(UsageError):
        encoding = check_encoding(declared)
    # As on the web, Latin-1 means Windows-1252.
    decoded = decode(data, path, encoding="cp1252" if encoding == "iso8859-1" else encoding)
    for warning in decoded.warnings:
        _log.warning("%r: %s", str(path), warning)
    return decoded.text


def _is_mostly_utf8(data: bytes) -> bool:
    text = data.decode(errors="replace")
    return 0 < 3 * text.count("\ufffd") < len(text) - len(text.encode("ascii", "ignore"))


def _detect(data: bytes) -> str | None:
    import chardet

    era = chardet.EncodingEra.MODERN_WEB
    found = chardet.detect(data, encoding_era=era, max_bytes=len(data), prefer_superset=True)
    return found["encoding"]
