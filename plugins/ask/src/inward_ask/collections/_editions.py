"""Stamps a file with how it was read, since another reader may make another text of it."""

from collections.abc import Iterable, Mapping

import inward
from inward_ask.collections._definition import Collection
from inward_ask.collections._splitting import hash_of
from inward_ask.collections._walking import Found

_RECIPE = 2  # of decoding and splitting; a new number reads every file again


class Editions:
    """A new version of a reader outdates its own files. A new reader may take any file."""

    def __init__(self, kernel: inward.Kernel, collection: Collection) -> None:
        readers = kernel.providers(inward.DocumentReader)
        claims = [(r.name, r.suffixes, r.signature, r.looks_like) for r, _ in readers]
        common = ascii([_RECIPE, collection.encoding, claims, len(collection.paths) > 1])
        versions = {r.name: f"{r.version} {plugin.version}" for r, plugin in readers} | {"": ""}
        # Any reader may be asked for its attachments.
        versions |= {r.name: ascii(versions) for r, _ in readers if r.takes_reading}
        self._by_reader = {
            name: hash_of(f"{common} {name} {version}")[:12] for name, version in versions.items()
        }
        self._current = set(self._by_reader.values())

    def stamp(self, file: Found, reader: inward.DocumentReader | None) -> str:
        return file.stamp and f"{file.stamp} {self._by_reader.get(reader.name if reader else '')}"

    def outdated(self, files: Iterable[Found], stamps: Mapping[str, str]) -> list[Found]:
        return [file for file in files if not self._is_current(file, stamps.get(file.path))]

    def _is_current(self, file: Found, stamp: str | None) -> bool:
        if file.skipped or not stamp:
            return bool(stamp) and stamp == file.skipped
        own, _, edition = stamp.rpartition(" ")
        return own == file.stamp and edition in self._current
