"""The one format of a stored object and of an exported file.

A parcel is an envelope, a label, and the bytes of each file that the label lists. The envelope has
the signer's key, the label's length, and a signature over the label. Nothing is compressed, so a
parcel cannot unpack to more than its label says.
"""

import json
import os
import shutil
import struct
from collections.abc import Iterator, Mapping
from datetime import datetime
from pathlib import Path
from typing import IO, Any, NamedTuple

from attrs import evolve, field, frozen
from attrs.validators import ge, matches_re
from blake3 import blake3

import inward
from inward.storage import blake3_file, make_folder, open_private, parse_record, to_data
from inward_models import check_signer, is_signed, sign_message

MAX_LABEL_BYTES = 64 << 20
CHUNK_BYTES = 4 << 20
_MAGIC, _PURPOSE = b"inward parcel 1\n", "share parcel 1"
_ENVELOPE = struct.Struct(">16s32s64sI")


class ParcelError(inward.InwardError):
    code = "E_BAD_PARCEL"

    def __init__(self, why: str) -> None:
        super().__init__(
            f"It cannot be used: {why}.",
            recovery="Have it pushed again with `inward share push --force`, or exported again.",
        )


@frozen(kw_only=True)
class File:
    name: str
    size: int = field(validator=ge(0))
    blake3: str


@frozen(kw_only=True)
class Entry:
    """One artifact. Its adapter and extra files are those under its `key`.

    `params` are those that a user gave, and `report` is what its build reported. An import keeps
    its lifetime, scopes and tools, where a fetch takes those of its own request.
    """

    key: str = field(validator=matches_re("[0-9a-f]{64}"))
    profile: str
    model: str
    params: dict[str, Any]
    report: dict[str, Any]
    created_at: datetime
    encoding: str | None = None
    source_hash: str | None = None
    ttl_seconds: int = 0
    scopes: tuple[str, ...] = ()
    permitted_tools: tuple[str, ...] = ()


@frozen(kw_only=True)
class Label:
    """An exported file also has its artifact's `source`, or is of a `collection`."""

    schema_version: int = 1
    artifacts: tuple[Entry, ...]
    source: str | None = None
    collection: str | None = None
    files: tuple[File, ...] = ()


class Outgoing(NamedTuple):
    signer: str
    size: int
    chunks: Iterator[bytes]


def wrap(kernel: inward.Kernel, label: Label, files: Mapping[str, Path]) -> Outgoing:
    """Sign the files. They are read again as the chunks are taken."""
    listed = [File(name=n, size=p.stat().st_size, blake3=blake3_file(p)) for n, p in files.items()]
    text = json.dumps(to_data(evolve(label, files=tuple(listed)))).encode()
    if len(text) > MAX_LABEL_BYTES:
        raise inward.InwardError("That is too many files for one parcel.", recovery="Export fewer.")
    signer, signature = sign_message(kernel, _PURPOSE, text)
    head = _ENVELOPE.pack(_MAGIC, bytes.fromhex(signer), bytes.fromhex(signature), len(text)) + text

    def chunks() -> Iterator[bytes]:
        yield head
        for file in listed:
            with files[file.name].open("rb") as stream:
                yield from _verified(stream, file)

    return Outgoing(signer, len(head) + sum(file.size for file in listed), chunks())


class Incoming:
    """A parcel whose signer is trusted and whose label is genuine. Its files are still to come."""

    def __init__(self, kernel: inward.Kernel, stream: IO[bytes]) -> None:
        magic, signer, signature, length = _ENVELOPE.unpack(_exactly(stream, _ENVELOPE.size))
        if magic != _MAGIC:
            is_newer = magic.startswith(_MAGIC[:-2])
            raise ParcelError(f"it is {'in a newer format' if is_newer else 'no parcel of inward'}")
        self.signer: str = signer.hex()
        check_signer(kernel, self.signer)
        if length > MAX_LABEL_BYTES:
            raise ParcelError("its envelope is damaged")
        text = _exactly(stream, length)
        if not is_signed(_PURPOSE, text, signer=self.signer, signature=signature.hex()):
            raise ParcelError("its signature does not hold")
        self.label = parse_record(text, Label, path=Path("The label"), recovery="Export it again.")
        self._stream = stream
        for file in self.label.files:
            check_inside(file.name)

    def unpack(self, folder: Path, progress: inward.Progress, title: str) -> None:
        """Write its files into an empty folder. They are all genuine only if this returns."""
        done, total = 0, sum(file.size for file in self.label.files)
        if total > shutil.disk_usage(folder).free:
            raise inward.InwardError(
                "The disk has too little room for it.",
                recovery="Free some space, for example with `inward internalize gc`.",
                code="E_DISK_FULL",
            )
        for file in self.label.files:
            make_folder((folder / file.name).parent)
            with open_private(folder / file.name, "xb") as target:
                for chunk in _verified(self._stream, file):
                    done += target.write(chunk)
                    progress(title, done, total, unit="bytes")
        if self._stream.read(1):
            raise ParcelError("it goes on past its stated size")


def check_inside(name: str) -> None:
    parts = name.split("/")
    is_odd = os.name == "nt" and ("\\" in name or ":" in name)
    if {"", ".", ".."} & set(parts) or "\0" in name or is_odd:
        raise ParcelError(f"its path {name!r:.80} leads out")


def _verified(stream: IO[bytes], file: File) -> Iterator[bytes]:
    hasher = blake3()
    for start in range(0, file.size, CHUNK_BYTES):
        hasher.update(chunk := _exactly(stream, min(CHUNK_BYTES, file.size - start)))
        yield chunk
    if hasher.hexdigest() != file.blake3:
        raise ParcelError("its content does not match its signed hash")


def _exactly(stream: IO[bytes], size: int) -> bytes:
    if len(data := stream.read(size)) < size:
        raise ParcelError("it is cut short")
    return data
