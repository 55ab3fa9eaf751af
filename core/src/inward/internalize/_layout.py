"""Where the store keeps things, and how an artifact appears and goes in one step.

Two locks order the writers. The lock of a workshop is held through a build, so that one id is
built once. The store's lock is held only to rename a folder or to write a lease.
"""

import os
import re
import shutil
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from inward.internalize._errors import UnknownArtifactError, UnsafePathError
from inward.internalize._records import ID_PATTERN
from inward.storage import DamagedRecordError, locked, make_folder

MANIFEST, ADAPTER, SEAL = "manifest.json", "adapter.bin", "seal.json"
MOUNTS = "internalize_mounts"
MAX_RECORD_BYTES = 16 << 20
MAX_NAME_BYTES = 200


def check_name(what: str, name: str) -> str:
    """Refuse a name that is not one safe component of a path, on any system."""
    is_safe = name.isprintable() and not re.search(r"[/\\]|^[. ]*$", name)
    if not is_safe or len(name.encode()) > MAX_NAME_BYTES:
        raise UnsafePathError(
            f"{name!r:.80} cannot be {what}: it must be a single, plain file name.",
            recovery=f"Use up to {MAX_NAME_BYTES} bytes, without slashes or control characters.",
        )
    return name


def refuse_link(path: Path) -> Path:
    """The path, unless it is a link, which could lead out of the home."""
    if path.is_symlink():
        raise UnsafePathError(
            f"{path} is a link, and the store follows none.",
            recovery="Delete the link. Whatever it points to was not touched.",
        )
    return path


def read_small_file(path: Path, *, recovery: str) -> bytes:
    """The content of a record's file. A pipe in its place would block, so that is checked."""
    found = refuse_link(path).stat()
    if not stat.S_ISREG(found.st_mode) or found.st_size > MAX_RECORD_BYTES:
        raise DamagedRecordError(
            f"{path} is damaged: it is not a regular file of at most {MAX_RECORD_BYTES:,} bytes.",
            recovery=recovery,
        )
    return path.read_bytes()


def names_in(folder: Path) -> list[str]:
    """The sorted names in a folder that need not exist."""
    try:
        return sorted(os.listdir(folder))
    except (FileNotFoundError, NotADirectoryError):
        return []


def delete(path: Path) -> None:
    """Remove a file or a whole folder, following no link."""
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path, ignore_errors=True)
    else:
        path.unlink(missing_ok=True)


class Layout:
    """The store's folders in one home."""

    def __init__(self, home: Path) -> None:
        generated = home / "generated"
        self.artifacts = generated / "artifacts" / "internalizations"
        self.sessions = generated / "sessions"
        self.history = generated / "inward" / "history.jsonl"
        self._lock = generated / "inward" / "store.lock"
        # Beside the artifacts, since a rename cannot cross file systems.
        own = generated / "artifacts" / "inward"
        self.workshops, self.trash, self._retired = own / "building", own / "trash", own / "retired"

    def artifact(self, artifact_id: str) -> Path:
        """The folder of an artifact, whether it exists or not."""
        return refuse_link(self.artifacts / check_name("an artifact's id", artifact_id))

    def find(self, artifact_id: str) -> Path:
        """The folder that holds an artifact now, even halfway through its replacement."""
        published = self.artifact(artifact_id)
        for folder in (published, self._retired / artifact_id, published):
            if os.path.lexists(folder / MANIFEST):
                return folder
        raise UnknownArtifactError(
            f"There is no artifact {artifact_id} in {self.artifacts}.",
            recovery="See `inward internalize list`, and check --home and INWARD_HOME.",
        )

    def ids(self) -> list[str]:
        """The ids of all folders, whole or not."""
        names = {*names_in(self.artifacts), *names_in(self._retired)}
        return sorted(name for name in names if re.fullmatch(ID_PATTERN, name))

    def session(self, session: str) -> Path:
        """The folder of a session."""
        return refuse_link(self.sessions / check_name("a session's name", session))

    def lease(self, session: str, artifact_id: str) -> Path:
        """The file of a lease."""
        name = f"mount_{check_name('an id', artifact_id)}.json"
        return refuse_link(self.session(session) / MOUNTS) / name

    @contextmanager
    def exclusive(self) -> Iterator[None]:
        """Hold the store's lock, after undoing a replacement that was killed halfway."""
        with locked(self._lock):
            for name in names_in(self._retired):
                if os.path.lexists(self.artifacts / name):
                    self.discard(self._retired / name)
                else:
                    (self._retired / name).rename(self.artifacts / name)
            yield
        for name in names_in(self.trash):  # slow for large adapters, so not under the lock
            delete(self.trash / name)

    @contextmanager
    def workshop(self, artifact_id: str) -> Iterator[Path]:
        """An empty folder to build in, once no other process is building this id."""
        folder = self.workshops / artifact_id
        with locked(folder.with_suffix(".lock")):
            try:
                delete(folder)
                # A new name each time, in case the child of a killed build is still writing.
                yield make_folder(folder / os.urandom(4).hex())
            finally:
                delete(folder)

    def publish(self, finished: Path, artifact_id: str) -> Path:
        """Put a whole artifact in its place. A folder cannot be renamed over another."""
        folder, retired = self.artifact(artifact_id), self._retired / artifact_id
        make_folder(self.artifacts)
        with self.exclusive():
            if replaces := folder.exists():
                folder.rename(make_folder(self._retired) / artifact_id)
            finished.rename(folder)
            if replaces:
                self.discard(retired)
        return folder

    def discard(self, folder: Path) -> None:
        """Take a folder out of the store in one step. Call it under `exclusive`."""
        folder.rename(make_folder(self.trash) / os.urandom(8).hex())
