"""A message as people read it, from MIME or from Outlook's format."""

from base64 import b64decode
from collections.abc import Callable
from email import message_from_bytes, policy
from email.headerregistry import HeaderRegistry
from email.message import Message
from email.utils import format_datetime
from mimetypes import guess_extension
from pathlib import Path
from typing import cast

from attrs import define, field

from inward.documents import DocumentText
from inward_documents._html import to_text
from inward_documents._mail.quoting import unflowed

_HEADERS = ("From", "To", "Cc", "Date")
# Headers are taken as text. Parsing an odd address raises all manner of exceptions.
_POLICY = policy.default.clone(
    header_factory=HeaderRegistry(use_default_map=False), refold_source="none"
)
# Mail programs use these names for their larger successors.
_SUPERSETS = {"iso-8859-1": "cp1252", "gb2312": "gb18030", "gbk": "gb18030", "shift_jis": "cp932"}
_LOGO_BYTES = 20_000

Decode = Callable[[bytes], DocumentText]


@define
class Letter:
    subject: str
    headers: dict[str, str]
    texts: list[str] = field(factory=list)
    attachments: list[tuple[str, bytes]] = field(factory=list)
    warnings: list[str] = field(factory=list)
    is_encrypted: bool = False

    def extend(self, other: "Letter") -> None:
        self.texts += other.texts
        self.attachments += other.attachments
        self.warnings += other.warnings
        self.is_encrypted |= other.is_encrypted


def parsed(content: bytes) -> Message:
    return message_from_bytes(content.lstrip(), policy=_POLICY)


def from_mime(message: Message, decode: Decode) -> Letter:
    """`decode` is for a text whose charset is unknown or wrong."""
    letter = Letter(str(message["Subject"] or ""), {n: str(message[n] or "") for n in _HEADERS})
    _take(message, letter, decode)
    return letter


def from_outlook(path: Path) -> Letter:
    from oxmsg import Message

    message = Message.load(str(path))
    stated = {name.title(): str(value) for name, value in message.message_headers.items()}
    recipients = ", ".join(f"{r.name} <{r.email_address}>" for r in message.recipients)
    date = format_datetime(message.sent_date) if message.sent_date else None
    headers = [message.sender, stated.get("To") or recipients, stated.get("Cc"), date]
    pairs = ((name, value or "") for name, value in zip(_HEADERS, headers, strict=True))
    letter = Letter(message.subject, {n: str(_POLICY.header_fetch_parse(n, v)) for n, v in pairs})
    letter.is_encrypted = message.message_class.upper().endswith(".SMIME")
    if text := to_text(message.html_body or "") or message.body:
        letter.texts.append(text.replace("\r\n", "\n").strip("\0"))
    else:
        letter.warnings.append("It has no text, or has it only in a form that was not read.")
    for attachment in message.attachments:
        name = (attachment.file_name or "an Outlook item").strip("\0")
        if attachment.attached_by_value and attachment.file_bytes:
            letter.attachments.append((name, attachment.file_bytes))
        else:
            letter.warnings.append(
                f"An attachment was not read: {name}. Save it as a file of its own."
            )
    return letter


def _take(part: Message, letter: Letter, decode: Decode) -> None:
    kind, name = part.get_content_type(), part.get_filename()
    if kind == "multipart/encrypted" or part.get_param("smime-type") == "enveloped-data":
        letter.is_encrypted = True
    elif part.is_multipart():
        children = cast("list[Message]", part.get_payload())
        if kind == "message/rfc822":
            name = (name or str(children[0]["Subject"] or "message")).removesuffix(".eml")
            content = children[0].as_bytes()
            if str(part["Content-Transfer-Encoding"]).lower() == "base64":  # against the standard
                content = b64decode(content)
            letter.attachments.append((f"{name}.eml", content))
            return
        if kind == "multipart/alternative" and children:
            letter.extend(_fullest(children, decode))
            return
        for child in children:
            _take(child, letter, decode)
    elif kind in ("text/plain", "text/html", "text/calendar") and not name:
        letter.texts.append(_text_of(part, letter, decode))
    elif not _is_trimming(part, content := cast("bytes", part.get_payload(decode=True) or b"")):
        if name and kind.startswith("text/") and part.get_content_charset():
            content = _decoded(part, letter, decode).encode("utf-8-sig", "replace")
        name = name or "attachment"
        suffix = "" if "." in name or kind.endswith("octet-stream") else guess_extension(kind)
        letter.attachments.append((name + (suffix or ""), content))


def _fullest(forms: list[Message], decode: Decode) -> Letter:
    """What the last of them holds that says anything, or else the very last."""
    tried = []
    for form in reversed(forms):
        _take(form, held := Letter("", {}), decode)
        if any(held.texts) and form.get_content_type() != "text/calendar":
            return held
        tried.append(held)
    return tried[0]


def _is_trimming(part: Message, content: bytes) -> bool:
    """A signature, a logo, or what a saved web page is drawn with."""
    if part.get_content_type().endswith("-signature") or not content:
        return True
    if part.get_content_disposition() == "attachment":
        return False
    is_logo = (
        part["Content-ID"] and part.get_content_maintype() == "image" and len(content) < _LOGO_BYTES
    )
    return bool(is_logo or part["Content-Location"])


def _text_of(part: Message, letter: Letter, decode: Decode) -> str:
    text = _decoded(part, letter, decode).replace("\r\n", "\n")
    if part.get_content_type() == "text/html":
        return to_text(text)
    if str(part.get_param("format")).lower() == "flowed":
        text = unflowed(text, deletes_space=str(part.get_param("delsp")).lower() == "yes")
    if text.lstrip().startswith("-----BEGIN PGP MESSAGE-----"):
        letter.is_encrypted = True
        return ""
    return text.strip()


def _decoded(part: Message, letter: Letter, decode: Decode) -> str:
    content = cast("bytes", part.get_payload(decode=True))
    declared = part.get_content_charset() or ""
    try:
        return content.decode(_SUPERSETS.get(declared, declared)).removeprefix("\ufeff")
    except (LookupError, ValueError):
        decoded = decode(content)
    letter.warnings += decoded.warnings
    return decoded.text
