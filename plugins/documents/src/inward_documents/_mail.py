"""An e-mail, or a mailbox of them: the headers that people read, and the text."""

import re
from collections.abc import Iterator
from email import message_from_bytes, policy
from email.message import EmailMessage
from pathlib import Path
from typing import cast

from inward.documents import DocumentError, DocumentText, decode
from inward_documents._html import to_text
from inward_documents._limits import content_of

_HEADERS = ("From", "To", "Cc", "Date")
_NEXT_IN_MAILBOX = re.compile(rb"^From \S+ .*\d\d:\d\d.*\n", re.MULTILINE)
# Mail programs use these names for their larger successors.
_SUPERSETS = {"iso-8859-1": "cp1252", "gb2312": "gb18030", "gbk": "gb18030", "shift_jis": "cp932"}


def read(path: Path, *, encoding: str | None = None) -> DocumentText:
    content, reader = content_of(path).removeprefix(b"\xef\xbb\xbf"), _Reader(path, encoding)
    messages = _NEXT_IN_MAILBOX.split(content) if content.startswith(b"From ") else [content]
    pieces = [
        piece
        for message in filter(None, messages)
        for piece in reader.message(message_from_bytes(message.lstrip(), policy=policy.default))
    ]
    warnings = list(dict.fromkeys(reader.warnings))
    if reader.attachments:
        more = ", ..." if reader.attachments[10:] else ""
        warnings.append(f"Attachments were not read: {', '.join(reader.attachments[:10])}{more}.")
    return DocumentText("\n\n".join(filter(None, pieces)), warnings=tuple(warnings))


class _Reader:
    def __init__(self, path: Path, encoding: str | None) -> None:
        self._path, self._encoding = path, encoding
        self.warnings: list[str] = []
        self.attachments: list[str] = []

    def message(self, message: EmailMessage) -> Iterator[str]:
        if subject := message["Subject"]:
            yield f"# {subject}"
        yield "\n".join(f"{name}: {message[name]}" for name in _HEADERS if message[name])
        yield from self._part(message)

    def _part(self, part: EmailMessage) -> Iterator[str]:
        kind = part.get_content_type()
        if kind == "multipart/encrypted" or part.get_param("smime-type") == "enveloped-data":
            raise DocumentError(f"{self._path} is encrypted.", recovery="Save a decrypted copy.")
        if part.is_multipart():
            children = cast("list[EmailMessage]", part.get_payload())
            if kind == "multipart/alternative":  # the last is the fullest
                children = [c for c in children if c.get_content_type() != "text/calendar"][-1:]
            for child in children:
                yield from self.message(child) if kind == "message/rfc822" else self._part(child)
            return
        if name := part.get_filename():
            yield f"Attachment: {name}"
        if kind.startswith("text/") and kind not in ("text/css", "text/rtf"):
            yield to_text(self._text(part)) if kind == "text/html" else self._text(part).strip()
        elif (name or not part["Content-Location"]) and not kind.endswith("-signature"):
            self.attachments.append(name or kind)

    def _text(self, part: EmailMessage) -> str:
        content = cast("bytes", part.get_payload(decode=True))
        declared = part.get_content_charset() or ""
        try:
            return content.decode(_SUPERSETS.get(declared, declared))
        except (LookupError, UnicodeError):
            decoded = decode(content, self._path, encoding=self._encoding)
        self.warnings += decoded.warnings
        return decoded.text
