"""Checks a PDF's compressed streams against their checksums. PDFium passes over bad ones."""

import io
import re
import zlib
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path

import pypdfium2

_STREAM = re.compile(rb">>\s*stream\r?\n")
_OTHER_FILTER = re.compile(
    rb"/(ASCII85|ASCIIHex|LZW|RunLength|DCT|JPX|JBIG2|CCITTFax)Decode|/Crypt"
)
_FLATE = re.compile(rb"/Filter\s*\[?\s*/FlateDecode\b")
_PICTURE = re.compile(rb"/Subtype\s*/Image")
_ZLIB_STARTS = (b"x\x01", b"x^", b"x\x9c", b"x\xda", b"H\x89", b"h\xde")
_BLOCK_BYTES = 1 << 16
_SAMPLE_BYTES = 64


def damaged_streams(path: Path) -> list[bytes]:
    """A sample of each, by which it can be known again. The file must not be encrypted."""
    content, found, position = path.read_bytes(), [], 0
    while stream := _STREAM.search(content, position):
        head = content[
            max(position, content.rfind(b"obj", position, stream.start())) : stream.end()
        ]
        start = stream.end()
        position = end if (end := content.find(b"endstream", start)) >= 0 else len(content)
        data = memoryview(content)[start:position]
        if _OTHER_FILTER.search(head) or _PICTURE.search(head) or len(data) < 12:
            continue
        says_flate = bool(_FLATE.search(head))
        if (says_flate or data[:2] in _ZLIB_STARTS) and says_flate != _inflates(data):
            found.append(bytes(data[: min(_SAMPLE_BYTES, len(data) - 2)]))
    return found


def pages_with(pdf: pypdfium2.PdfDocument, samples: list[bytes]) -> Iterator[int]:
    """The indexes of the pages that use those streams. A page's copy has its streams unchanged."""
    for index in range(len(pdf)) if samples else ():
        with suppress(pypdfium2.PdfiumError), closing(pypdfium2.PdfDocument.new()) as copy:
            copy.import_pages(pdf, [index])
            copy.save(saved := io.BytesIO())
            if any(sample in saved.getvalue() for sample in samples):
                yield index


def _inflates(data: memoryview) -> bool:
    """In blocks, since it may unpack to a thousand times its size."""
    inflater = zlib.decompressobj()
    with suppress(zlib.error):
        for start in range(0, len(data), _BLOCK_BYTES):
            inflater.decompress(data[start : start + _BLOCK_BYTES])
            if inflater.eof:
                return True
    return False
