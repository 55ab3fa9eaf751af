"""Chooses how an office document is read, and says what was lost."""

import re
from collections.abc import Callable
from functools import partial
from pathlib import Path
from zipfile import ZipFile

import anydoc
from attrs import evolve

from inward.documents import DocumentError, DocumentText
from inward_documents._limits import MAX_FILE_BYTES, check_size, protected
from inward_documents._office import book, open_document, slides, word, workbook
from inward_documents._office.amendments import Amendments, about_pictures
from inward_documents._office.archive import Archive, named
from inward_documents._office.writing import Writer
from inward_documents._scripts import END, LOWERED, RAISED, with_scripts_marked
from inward_documents._titles import real_title

_AMENDERS: dict[str, Callable[[Archive], Amendments]] = {
    "docx": word.amend,
    "pptx": slides.amend,
    "odt": partial(open_document.amend, has_margins=True),
    "odp": partial(open_document.amend, has_margins=False),
    "ods": partial(open_document.amend, has_margins=False),
}
_OLDER_TEXT = (
    "In this older format, equations, comments, headers and raised type are not read, and lists "
    "may be numbered wrongly."
)
_LOST_IN = {
    "doc": _OLDER_TEXT,
    "ppt": _OLDER_TEXT,
    "xlsx": "In this format, hidden rows and comments are not read. Save it as .xlsx for those.",
}
_SHIFTED_IN_RTF = re.compile(
    rb"""(?x)
    ( \\ (?P<shift> super | sub | up[1-9]\d* | dn[1-9]\d* ) \b
      (?: \s* \\ (?! nosupersub | plain | chftn | u-?\d ) [a-z]+ -? \d*+ )*+ [ ]? )
    (?P<text> (?: [^\\{}] | \\' \w\w | \\u -? \d+ [ ]? )++ )
    """
)
_LOST_IN_RTF = re.compile(rb"\{\\(\*\\annotation|header[lrf]?|footer[lrf]?)\b")


def read(path: Path) -> DocumentText:
    check_size(path, path.stat().st_size, MAX_FILE_BYTES, "bytes")
    with path.open("rb") as file:
        if file.read(2) != b"PK":
            return _read_unpacked(path)
        with ZipFile(file) as members:
            archive = Archive(path, members)
            try:
                found = _read_archive(archive)
            except anydoc.ConvertError:
                if archive.damaged:
                    raise archive.refusal() from None
                raise
            titles = (
                named(archive.xml(name), "title") for name in ("docProps/core.xml", "meta.xml")
            )
            stated = next((real_title(title.text) for own in titles for title in own), None)
            warnings = (*archive.warnings(), *found.warnings)
            return evolve(found, warnings=warnings, title=stated or found.title)


def _read_archive(archive: Archive) -> DocumentText:
    if "META-INF/container.xml" in archive.names or archive.path.suffix.lower() == ".epub":
        return book.read(archive)
    if "xl/workbook.xml" in archive.names:
        return workbook.read(archive)
    kind = _kind_of(archive.path, content := archive.repacked({}))
    amend = _AMENDERS.get(kind or "")
    done = amend(archive) if amend else Amendments()
    if done.changed:
        content = archive.repacked(done.changed)
    return _converted(archive.path, content, kind, done)


def _read_unpacked(path: Path) -> DocumentText:
    kind = _kind_of(path, content := path.read_bytes())
    if kind != "rtf":
        return _converted(path, content, kind, Amendments())
    found = _converted(path, _SHIFTED_IN_RTF.sub(_carried_in_rtf, content), kind, Amendments())
    lost = "In this format, comments, headers and footers are not read. Save it as .docx for those."
    return (
        evolve(found, warnings=(*found.warnings, lost)) if _LOST_IN_RTF.search(content) else found
    )


def _carried_in_rtf(shifted: re.Match[bytes]) -> bytes:
    marks = RAISED if shifted["shift"].startswith((b"super", b"up")) else LOWERED, END
    start, end = (rb"{\uc0\u%d }" % (ord(mark) - 0x10000) for mark in marks)
    return shifted[1] + start + shifted["text"] + end


def _kind_of(path: Path, content: bytes) -> anydoc.Format | None:
    return anydoc.format_from_bytes(content) or anydoc.format_from_path(path)


def _converted(
    path: Path, content: bytes, kind: anydoc.Format | None, done: Amendments
) -> DocumentText:
    try:
        writer = Writer(anydoc.to_document(content, kind))
    except anydoc.EncryptedError:
        raise protected(path) from None
    except anydoc.ResourceLimitError as error:
        raise DocumentError(
            f"{path} is too large to read: {error}.", recovery="Split it into smaller files."
        ) from None
    text = with_scripts_marked("\n\n".join([*done.before, writer.whole(), *done.after]))
    warnings = [_LOST_IN[kind]] if kind in _LOST_IN else []
    warnings += about_pictures(writer.unread)
    return DocumentText(
        text, warnings=warnings, title=writer.title and with_scripts_marked(writer.title)
    )
