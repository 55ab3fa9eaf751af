"""Checks a PDF's compressed streams against their checksums. PDFium passes over bad ones."""

import io
import re
import zlib
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from pathlib import Path

import pypdfium2

_START = re.compile(rb"(?<!end)stream\r?\n")
_OTHER_FILTER = re.compile(
    rb"/(ASCII85|ASCIIHex|LZW|RunLength|DCT|JPX|JBIG2|CCITTFax)Decode|/Crypt|/Filter[\s[]*\d"
)
_FLATE = re.compile(rb"/Filter\s*\[?\s*/FlateDecode[\s/\]>]")
_PICTURE = re.compile(rb"/Subtype\s*/Image")
_SHOWS_TEXT = re.compile(rb"[)>\]]\s*T[jJ]\s")
_ZLIB_STARTS = (b"x\x01", b"x^", b"x\x9c", b"x\xda", b"H\x89", b"h\xde")
_BLOCK_BYTES = 1 << 16
_SAMPLE_BYTES = 64


class Streams:
    """Those of a file that is not encrypted. Each is known again by a sample of its bytes."""

    def __init__(self, path: Path) -> None:
        content, position, count = path.read_bytes(), 0, 0
        self.damaged: list[bytes] = []
        self._with_text: list[bytes] = []
        while found := _START.search(content, position):
            head = content[
                max(position, content.rfind(b"obj", position, found.start())) : found.end()
            ]
            position = (
                end if (end := content.find(b"endstream", found.end())) >= 0 else len(content)
            )
            self._check(head, memoryview(content)[found.end() : position])
            count += 1
        self._has_lost_one = count < content.count(b"endstream")
        self._was_revised = content.count(b"%%EOF") > 1

    def damaged_pages(self, pdf: pypdfium2.PdfDocument, blank: Sequence[int]) -> Iterator[int]:
        """The indexes of the pages that use a damaged stream, or seem to have lost theirs."""
        for index in range(len(pdf)) if self.damaged else ():
            copy = _copy_of(pdf, [index])
            if any(sample in copy for sample in self.damaged):
                yield index
        if blank and not self.damaged and (self._has_lost_one or self._has_orphan(pdf, blank)):
            yield from blank

    def _has_orphan(self, pdf: pypdfium2.PdfDocument, blank: Sequence[int]) -> bool:
        """Text that no page shows. An earlier revision leaves such text too."""
        if self._was_revised:
            return False
        starts = _START.finditer(copy := _copy_of(pdf, sorted(set(range(len(pdf))) - set(blank))))
        used = {copy[start.end() : start.end() + _SAMPLE_BYTES] for start in starts}
        return any(
            len(sample) == _SAMPLE_BYTES and sample not in used for sample in self._with_text
        )

    def _check(self, head: bytes, data: memoryview) -> None:
        if _OTHER_FILTER.search(head) or _PICTURE.search(head) or len(data) < 12:
            return
        says_flate, sample = (
            bool(_FLATE.search(head)) and b">>" in head[-40:],
            bytes(data[:-2][:_SAMPLE_BYTES]),
        )
        start = _inflated_start(data) if says_flate or sample[:2] in _ZLIB_STARTS else None
        if says_flate == (start is None):
            self.damaged.append(sample)
        elif start and b"/Subtype" not in head and _SHOWS_TEXT.search(start):
            self._with_text.append(sample)


def _copy_of(pdf: pypdfium2.PdfDocument, indexes: list[int]) -> bytes:
    """Those pages as a file, which has their streams unchanged."""
    saved = io.BytesIO()
    with suppress(pypdfium2.PdfiumError), closing(pypdfium2.PdfDocument.new()) as copy:
        copy.import_pages(pdf, indexes)
        copy.save(saved)
    return saved.getvalue()


def _inflated_start(data: memoryview) -> bytes | None:
    """`None` unless all of it inflates. In blocks, as it may grow a thousand times."""
    inflater, start = zlib.decompressobj(), b""
    with suppress(zlib.error):
        for offset in range(0, len(data), _BLOCK_BYTES):
            block = inflater.decompress(data[offset : offset + _BLOCK_BYTES])
            start = start or block[:_BLOCK_BYTES]
            if inflater.eof:
                return start
    return None
