"""Tells weights from whatever a failed download leaves, by each file's header."""

import json
import math
import os
import struct
from pathlib import Path
from typing import Any, BinaryIO

from inward.internalize import ModelError

_GGUF_VERSIONS = (2, 3)
_STRING, _ARRAY = 8, 9
_VALUE_BYTES = {0: 1, 1: 1, 2: 2, 3: 2, 4: 4, 5: 4, 6: 4, 7: 1, 10: 8, 11: 8, 12: 8}
_MAX_HEADER_BYTES = 100_000_000  # as in safetensors itself; the largest vocabularies take 15 MB
# The numbers in a block, and its bytes, by ggml's type. Any other has at least a bit for each.
_BLOCKS = {0: (1, 4), 1: (1, 2), 2: (32, 18), 8: (32, 34), 12: (256, 144), 14: (256, 210)}


def check_weights(path: Path, kind: str) -> None:
    """Refuse a `gguf` or `safetensors` file that is none, or that is cut short."""
    if not (measure := {"gguf": _gguf_size, "safetensors": _safetensors_size}.get(kind)):
        return
    with path.open("rb") as file:
        try:
            needed, size = measure(file), os.fstat(file.fileno()).st_size
            problem = f"is cut short: it has {size:,} of {needed:,} bytes" if size < needed else ""
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError, struct.error):
            problem = f"is not a whole {kind} file"
    if problem:
        raise ModelError(
            f"{path} {problem}.",
            recovery="Delete it, and download it again.",
            code="E_BAD_DOWNLOAD",
        )


def _safetensors_size(file: BinaryIO) -> int:
    length = _length(file)
    header = json.loads(file.read(length))
    ends = (tensor["data_offsets"][1] for name, tensor in header.items() if name != "__metadata__")
    return 8 + length + int(max(ends))


def _gguf_size(file: BinaryIO) -> int:
    """The `gguf` package takes seconds over a vocabulary, and needs numpy."""
    magic, version, tensors, keys = _unpack(file, "<4sIQQ")
    if magic != b"GGUF" or version not in _GGUF_VERSIONS or not (tensors or keys):
        raise ValueError
    for _ in range(keys):
        _skip(file, _STRING)
        _skip(file, *_unpack(file, "<I"))
    end = 0
    for _ in range(tensors):
        _skip(file, _STRING)
        (rank,) = _unpack(file, "<I")
        *shape, kind, offset = _unpack(file, f"<{min(rank, 4)}QIQ")
        numbers, size = _BLOCKS.get(kind, (8, 1))
        end = max(end, offset + math.prod(shape) // numbers * size)
    return file.tell() + end


def _skip(file: BinaryIO, kind: int) -> None:
    if file.tell() > _MAX_HEADER_BYTES:
        raise ValueError
    if kind == _STRING:
        file.seek(_length(file), os.SEEK_CUR)
    elif kind == _ARRAY:
        (item,), count = _unpack(file, "<I"), _length(file)
        if item in _VALUE_BYTES:
            file.seek(count * _VALUE_BYTES[item], os.SEEK_CUR)
        else:
            for _ in range(count):
                _skip(file, item)
    else:
        file.seek(_VALUE_BYTES[kind], os.SEEK_CUR)


def _length(file: BinaryIO) -> int:
    if (length := int(*_unpack(file, "<Q"))) > _MAX_HEADER_BYTES:
        raise ValueError
    return length


def _unpack(file: BinaryIO, layout: str) -> tuple[Any, ...]:
    return struct.unpack(layout, file.read(struct.calcsize(layout)))
