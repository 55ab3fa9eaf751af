"""The texts that readers gave, each under its file's hash, so that no file is read twice."""

import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from attrs import asdict, evolve, frozen
from blake3 import blake3

from inward._errors import InwardError
from inward.documents._text import DocumentText, Section
from inward.storage import NewerFormatError, parse_record, refuse_link, sha256_file, write_file


@frozen(kw_only=True)
class _Head:
    """A file's first line. The text follows it."""

    schema_version: int = 1
    warnings: tuple[str, ...]
    title: str | None = None
    sections: tuple[Section, ...] = ()
    blake3: str = ""


class CachedText:
    """`reading` has all else that the text depends on, such as the reader's version."""

    def __init__(self, home: Path, file_hash: str, size: int, reading: object) -> None:
        name = f"{file_hash}-{size}-{blake3(ascii(reading).encode()).hexdigest(8)}"
        self._path, self._is_newer = home / "texts" / name, False

    def load(self) -> DocumentText | None:
        """The text, unless it is missing or damaged."""
        try:
            line, _, body = self._path.read_bytes().partition(b"\n")
            head = parse_record(line, _Head, path=self._path, recovery="")
        except (OSError, InwardError) as error:
            self._is_newer = isinstance(error, NewerFormatError)
            return None
        if head.blake3 != self._checksum(head, body):
            return None
        text = body.decode(errors="surrogatepass")
        return DocumentText(text, warnings=head.warnings, title=head.title, sections=head.sections)

    def store(self, content: DocumentText) -> None:
        """In a home that is full or read-only, the reader just runs again."""
        body = content.text.encode(errors="surrogatepass")
        facts = _Head(warnings=content.warnings, title=content.title, sections=content.sections)
        head = asdict(evolve(facts, blake3=self._checksum(facts, body)))
        with suppress(OSError, InwardError):
            if not self._is_newer:
                refuse_link(self._path.parent)
                write_file(self._path, json.dumps(head).encode() + b"\n" + body, durable=False)

    def _checksum(self, head: _Head, body: bytes) -> str:
        facts = self._path.name, head.warnings, head.title, head.sections
        return blake3(ascii(facts).encode() + body).hexdigest()


def texts_of_other_files(home: Path, files: Iterable[Path]) -> Iterator[Path]:
    """The cached texts that none of these files would give now."""
    cached = sorted(refuse_link(home / "texts").glob("*"))
    sizes = {size for path in cached for size in path.name.split("-")[1:2]}
    hashes = set()
    for file in files if cached else ():
        with suppress(OSError):
            if file.is_file() and str(file.stat().st_size) in sizes:
                hashes.add(sha256_file(file))
    return (path for path in cached if path.name.partition("-")[0] not in hashes)
