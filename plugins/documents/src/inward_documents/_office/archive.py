"""The zip archive that an office document or a book is, checked against its own checksums."""

import io
import posixpath
import re
import zlib
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import IO, Any, cast
from urllib.parse import unquote
from xml.parsers import expat
from zipfile import BadZipFile, ZipFile

import turbohtml
from turbohtml import Element

from inward.documents import DocumentError
from inward_documents._limits import MAX_FILE_BYTES, check_size, protected

MAX_XML_BYTES = 256 << 20
_MARKUP = (".xml", ".rels", ".opf", ".html", ".xhtml", ".htm")
_WELL_FORMED = re.compile(
    r"(?!.*(?:styles|theme|Layout|Master)).*\.(xml|rels)"
)  # those have no text
_HOLDS_TEXT = re.compile(
    r"officeDocument|worksheet|sharedStrings|slide|notesSlide|header|footer|\w+notes|comments"
)
_BLOCK_BYTES = 1 << 20
_MICROSOFT, _OASIS = "http://schemas.openxmlformats.org", "urn:oasis:names:tc:opendocument:xmlns"
_PREFIXES = {
    "w": f"{_MICROSOFT}/wordprocessingml/2006/main",
    "a": f"{_MICROSOFT}/drawingml/2006/main",
    "p": f"{_MICROSOFT}/presentationml/2006/main",
    **{prefix: f"{_OASIS}:{prefix}:1.0" for prefix in ("office", "style", "table", "text")},
}
_STRICT_OOXML = re.compile(r"http://purl\.oclc\.org/ooxml/(\w+ml)/main")


class Archive:
    """A member that fails its checksum is treated as absent. `damaged` names it."""

    def __init__(self, path: Path, members: ZipFile) -> None:
        self.path, self._members = path, members
        entries = members.infolist()
        if any(entry.flag_bits & 1 for entry in entries):
            raise protected(path)
        unpacked = sum(entry.file_size for entry in entries)
        check_size(path, unpacked, 2 * MAX_FILE_BYTES, "bytes when unpacked")
        markup = (e.file_size for e in entries if e.filename.lower().endswith(_MARKUP))
        check_size(path, sum(markup), MAX_XML_BYTES, "bytes of markup")
        self.damaged: dict[str, None] = {}  # in order, and each once
        self.names = dict.fromkeys(filter(self._has_its_checksum, members.namelist()))
        self._by_lower_case = {name.lower(): name for name in self.names}
        for part in [name for name in self.names if name.endswith(".rels")]:
            owner = part.replace("_rels/", "").removesuffix(".rels")
            for kind, target in self.related(owner).values():
                if _HOLDS_TEXT.fullmatch(kind) and target not in self.names:
                    self.damaged[target] = None

    def open(self, name: str) -> IO[bytes]:
        if name not in self.names:
            self.damaged[name] = None
            raise self.refusal()
        return self._members.open(name)

    def read(self, name: str) -> bytes:
        """Nothing, if there is no such member."""
        return self._members.read(name) if name in self.names else b""

    def xml(self, name: str) -> Element | None:
        """A member's root, unless it is absent or broken."""
        with suppress(turbohtml.HTMLParseError, UnicodeError):
            text = self.read(name).decode("utf-8-sig")
            return turbohtml.parse_xml(_STRICT_OOXML.sub(rf"{_MICROSOFT}/\1/2006/main", text)).root
        return None

    def related(self, name: str) -> dict[str, tuple[str, str]]:
        """By their ids, the kind and the name of the members that one refers to."""
        folder, file = posixpath.split(name)
        found = {}
        for link in named(
            self.xml(posixpath.join(folder, "_rels", f"{file}.rels")), "Relationship"
        ):
            if link.attr("TargetMode") != "External":
                kind, target = (
                    link.attr("Type") or "",
                    self.resolve(name, link.attr("Target") or ""),
                )
                found[link.attr("Id") or ""] = kind.rpartition("/")[2], target
        return found

    def resolve(self, name: str, address: str) -> str:
        """The member that an address in another member stands for."""
        joined = posixpath.normpath(posixpath.join(posixpath.dirname(name), address)).lstrip("/")
        spelled = self._by_lower_case.get
        return spelled(joined.lower()) or spelled(unquote(joined).lower()) or joined

    def repacked(self, changed: Mapping[str, Element]) -> bytes:
        if not changed and not self.damaged:
            return self.path.read_bytes()
        with ZipFile(packed := io.BytesIO(), "w") as copy:
            for name in self.names:
                root = changed.get(name)
                copy.writestr(name, self.read(name) if root is None else _serialized(root))
        return packed.getvalue()

    def warnings(self) -> Iterator[str]:
        if self.damaged:
            yield f"It is damaged, and text is missing from these parts: {self._listed()}."

    def refusal(self) -> DocumentError:
        return DocumentError(
            f"{self.path} is damaged, in {self._listed()}.", recovery="Get it again."
        )

    def _listed(self) -> str:
        names = [name[:100] for name in self.damaged]
        return ", ".join(names[:10]) + (", ..." if names[10:] else "")

    def _has_its_checksum(self, name: str) -> bool:
        """XML that breaks off is noted as damaged too, but what there is of it may be read."""
        parser = expat.ParserCreate() if _WELL_FORMED.fullmatch(name) else None
        try:
            with self._members.open(name) as member:
                while block := member.read(_BLOCK_BYTES):
                    try:
                        if parser:
                            parser.Parse(block, not cast("Any", member).peek(1))
                    except (expat.ExpatError, LookupError, ValueError):
                        self.damaged[name] = parser = None
        except (BadZipFile, zlib.error, EOFError, NotImplementedError, OSError, UnicodeError):
            self.damaged[name] = None
            return False
        return True


def find(root: Element | None, path: str) -> list[Element]:
    """By XPath, with the usual prefixes."""
    return [] if root is None else cast("list[Element]", root.xpath(path, namespaces=_PREFIXES))


def named(root: Element | None, name: str) -> list[Element]:
    """The elements below it with that name, whatever their prefix."""
    return find(root, f".//*[name()='{name}' or substring-after(name(), ':')='{name}']")


def element(markup: str, *, prefix: str) -> Element:
    """A new element, whose names have that prefix."""
    [made] = find(
        turbohtml.parse_xml(f'<x xmlns:{prefix}="{_PREFIXES[prefix]}">{markup}</x>').root, "*"
    )
    return made


def _serialized(root: Element) -> str:
    return root.serialize(turbohtml.Html(xml=True))
