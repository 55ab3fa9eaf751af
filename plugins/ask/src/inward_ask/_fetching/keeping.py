"""The home's copy of each fetched source, which also serves while there is no network."""

import os
import re
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from attrs import frozen
from blake3 import blake3

import inward
from inward.documents import DocumentError
from inward.internalize import blaming
from inward.storage import (
    DamagedRecordError,
    explaining_os_errors,
    locked,
    read_record,
    write_file,
    write_record,
)
from inward_ask._declarations import Download, Loader, declared

MAX_FETCHED_BYTES = 256 << 20
_KEPT_SECONDS = 90 * 86_400  # after the last use
_RECORD = ".source.json"
_SCHEME = re.compile(r"([A-Za-z][\w+.-]+):(//)?")


@frozen(kw_only=True)
class _Kept:
    schema_version: int = 1
    address: str
    name: str
    version: str | None


def copy_of(
    kernel: inward.Kernel, source: str, progress: inward.Progress, warn: Callable[[str], object]
) -> Path | None:
    """The fresh copy, if the source is an address. A file of that very name comes first."""
    if not (scheme := _SCHEME.match(source)) or os.path.lexists(source):
        return None
    loaders = {loader.name: loader for loader in declared(kernel, Loader)}
    if loader := loaders.get(scheme[1].lower()):
        return fetch(kernel.context(), loader, source, progress, warn)
    if not scheme[2]:
        return None
    raise DocumentError(
        f"No installed plugin fetches {scheme[0]:.40} addresses.",
        recovery=f"Name a file, or an address of one of these kinds: {', '.join(loaders)}.",
    )


def fetch(
    context: inward.Context,
    loader: Loader,
    address: str,
    progress: inward.Progress,
    warn: Callable[[str], object] = lambda _sentence: None,
) -> Path:
    folder = context.home / "fetched" / blake3(os.fsencode(address)).hexdigest(8)
    with explaining_os_errors(f"keep a copy of {address}"), locked(folder.with_suffix(".lock")):
        kept = _kept_in(folder)
        with blaming(f"loader {loader.name}"):
            try:
                progress(f"Fetching {address}")
                download = loader.load(address, kept.version if kept else None, context)
                content = _whole(download, address, progress) if download else b""
            except OSError as error:
                if not kept:
                    raise DocumentError(
                        f"Cannot fetch {address}: {error}", recovery="Check it, and the network."
                    ) from error
                warn(f"The copy from before is used, since {address} cannot be fetched: {error}")
                download = None
        if download:
            kept = _Kept(address=address, name=_plain(download.name), version=download.version)
            _store(folder, kept, content)
        if not kept:
            raise DocumentError(f"The loader gave nothing for {address}.", recovery="Check it.")
        os.utime(folder)
        return folder / kept.name


def address_of(path: str) -> str | None:
    """Where a copy was fetched from, if the path is that of one."""
    folder = Path(path).parent
    kept = _kept_in(folder) if folder.parent.name == "fetched" else None
    return kept.address if kept else None


def sweep(context: inward.Context, _dry_run: bool) -> Iterator[Path]:
    for record in (context.home / "fetched").glob(f"*/{_RECORD}"):
        if record.parent.stat().st_mtime < time.time() - _KEPT_SECONDS:
            yield record.parent


def _kept_in(folder: Path) -> _Kept | None:
    with suppress(OSError, DamagedRecordError):
        kept = read_record(folder / _RECORD, _Kept, recovery="")
        return kept if (folder / kept.name).is_file() else None
    return None


def _whole(download: Download, address: str, progress: inward.Progress) -> bytes:
    content = bytearray()
    for piece in download.content:
        content += piece
        progress(f"Fetching {address}", len(content), unit="bytes")
        if len(content) > MAX_FETCHED_BYTES:
            raise too_large(address)
    return bytes(content)


def too_large(address: str) -> DocumentError:
    return DocumentError(
        f"{address} has more than {MAX_FETCHED_BYTES:,} bytes.",
        recovery="Download it yourself, and name the file.",
    )


def _store(folder: Path, kept: _Kept, content: bytes) -> None:
    """The same content is not written again, or its collection would read it anew."""
    path = folder / kept.name
    if not path.is_file() or path.read_bytes() != content:
        write_file(path, content)
    write_record(folder / _RECORD, kept)
    for other in set(folder.iterdir()) - {path, folder / _RECORD}:
        other.unlink()


def _plain(name: str) -> str:
    return re.sub(r"[^\w.+-]+", "-", name)[-60:].lstrip(".-") or "document"
