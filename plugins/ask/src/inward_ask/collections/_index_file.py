"""An index on disk: its lock, and the seal that shows any change that inward did not make."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path

from inward.storage import (
    DamagedRecordError,
    blake3_file,
    cached_hash,
    locked,
    open_database,
    read_small_file,
    write_file,
)
from inward_ask.collections._index import SCHEMA, VERSION, Index

_RECOVERY = "Check the disk. The index is made anew from the files when it is next used."


def exclusively(path: Path, *, wait: bool = True) -> AbstractContextManager[bool]:
    """The lock that everything else here needs."""
    return locked(path.with_suffix(".lock"), wait=wait)


@contextmanager
def opened(path: Path) -> Iterator[Index]:
    """The index, which is made if there is none. Raises `DamagedRecordError`.

    Its seal is off while it is written. One without a seal, from release 0.1.0 or an interrupted
    run, is checked part by part.
    """
    seal = _seal_of(path)
    if not path.exists():
        seal.unlink(missing_ok=True)
    with _verified(path) as index:
        index.upgrade()
        yield index
    if not seal.exists():
        write_file(seal, blake3_file(path).encode())


def verify(path: Path) -> None:
    """Raise `DamagedRecordError` if the index is damaged, and write nothing."""
    with _verified(path):
        pass


@contextmanager
def _verified(path: Path) -> Iterator[Index]:
    with open_database(path, schema=SCHEMA, version=VERSION, recovery=_RECOVERY) as database:
        index = Index(database, before_writing=lambda: _seal_of(path).unlink(missing_ok=True))
        if not _check_seal(path):
            index.check()
        yield index


def _check_seal(path: Path) -> bool:
    """Says whether the index has a seal, and raises `DamagedRecordError` if that is broken."""
    with suppress(FileNotFoundError):
        sealed = read_small_file(_seal_of(path), recovery=_RECOVERY)
        if sealed != cached_hash(blake3_file, path).encode():
            raise DamagedRecordError(f"{path} does not match its seal.", recovery=_RECOVERY)
        return True
    return False


def discard(path: Path) -> None:
    for file in (path, path.with_name(f"{path.name}-journal"), _seal_of(path)):
        file.unlink(missing_ok=True)


def _seal_of(path: Path) -> Path:
    return path.with_suffix(".seal")
