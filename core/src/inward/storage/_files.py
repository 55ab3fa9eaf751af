"""Private folders, whole-or-nothing writes, and locks."""

import errno
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import IO

from inward._errors import InwardError

DISK_FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class UnsafePathError(InwardError):
    """A name or a link would lead out of the home."""

    code = "E_UNSAFE_PATH"


def refuse_link(path: Path) -> Path:
    """The path, unless it is a link, which could lead out of the home.

    Raises `UnsafePathError` for a link.
    """
    if os.path.islink(path):
        raise UnsafePathError(
            f"{path} is a link, and inward follows none in its home.",
            recovery="Delete the link. Whatever it points to was not touched.",
        )
    return path


@contextmanager
def explaining_os_errors(action: str) -> Iterator[None]:
    """Turn a full disk, a read-only home and the like into an error that says what to do."""
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        is_full = error.errno in DISK_FULL
        place = f" ({error.filename})" if error.filename else ""
        raise InwardError(
            f"Cannot {action}: {error.strerror or error}{place}.",
            recovery="Free some space, for example with `inward internalize gc --max-size SIZE`."
            if is_full
            else "Check that you may read and write there, or choose another --home.",
            code="E_DISK_FULL" if is_full else "E_STORAGE",
        ) from error


def make_folder(path: Path) -> Path:
    """Create a folder and its missing parents, each private to its owner."""
    if not path.parent.exists():
        make_folder(path.parent)
    path.mkdir(mode=0o700, exist_ok=True)
    return path


def open_private(path: Path, mode: str) -> IO[bytes]:
    """Open a binary file, but no link. A new one is private to its owner.

    Raises `UnsafePathError` for a link, and otherwise as `open` does.
    """
    return open(refuse_link(path), mode, opener=partial(os.open, mode=0o600))


def write_file(path: Path, data: bytes, *, durable: bool = True) -> None:
    """Replace a file in one step. A link in its place is replaced, never followed.

    Its folder is made if need be. Unless it must be `durable`, a power cut may leave it damaged.
    Raises `OSError`.
    """
    draft = make_folder(path.parent) / f".{os.urandom(8).hex()}.draft"
    try:
        with open_private(draft, "xb") as file:
            file.write(data)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def locked(path: Path, *, wait: bool = True) -> Iterator[bool]:
    """Hold a lock, which the system releases if this process dies.

    Gives whether it was taken, which without `wait` it may not be. The file goes with the lock.
    """
    import portalocker

    make_folder(path.parent)
    while True:
        with open_private(path, "ab") as file:
            try:
                portalocker.lock(file, portalocker.LOCK_EX | (0 if wait else portalocker.LOCK_NB))
            except portalocker.AlreadyLocked:
                if wait:
                    continue  # Windows gives up after ten seconds
                break
            if os.fstat(file.fileno()).st_nlink == 0:
                continue  # the holder before us removed this file; a newcomer has another
            try:
                yield True
            finally:
                with suppress(OSError):
                    path.unlink()
            return
    yield False


def is_locked(path: Path) -> bool:
    """Whether someone holds the lock now. Nothing is created, and no other asker is disturbed."""
    import portalocker

    try:
        with path.open("rb") as file:
            portalocker.lock(file, portalocker.LOCK_SH | portalocker.LOCK_NB)
    except FileNotFoundError:
        return False
    except portalocker.AlreadyLocked:
        return True
    return False
