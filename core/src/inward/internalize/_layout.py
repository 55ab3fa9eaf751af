"""Where the store keeps things, and how an artifact appears and goes in one step.

Two locks order the writers. The lock of a workshop is held through a build, so that one id is
built once. The store's lock is held only to rename a folder or to write a lease.
"""

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from functools import cached_property
from pathlib import Path

from inward.internalize._errors import UnknownArtifactError
from inward.storage import UnsafePathError, locked, make_folder, refuse_link

MANIFEST, ADAPTER, SEAL = "manifest.json", "adapter.bin", "seal.json"
ID_PATTERN = "int_[a-f0-9]{24}"
MAX_NAME_BYTES = 200


def check_name(what: str, name: str) -> str:
    """Refuse a name that is not one safe component of a path, on any system.

    Gives the name, or raises `UnsafePathError`. `what` names it in the message.
    """
    is_safe = name.isprintable() and not re.search(r"[/\\]|^[. ]*$", name)
    if not is_safe or len(name.encode()) > MAX_NAME_BYTES:
        raise UnsafePathError(
            f"{name!r:.80} cannot be {what}: it must be a single, plain file name.",
            recovery=f"Use up to {MAX_NAME_BYTES} bytes, without slashes or control characters.",
        )
    return name


def is_id(name: str) -> bool:
    """Whether the name has the form of an artifact's id."""
    return bool(re.fullmatch(ID_PATTERN, name))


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


def mark_used(folder: Path, now: datetime) -> None:
    """An artifact's last use is its folder's time of modification, which costs no write of data."""
    with suppress(OSError):
        os.utime(folder, (now.timestamp(),) * 2)


class Layout:
    """The store's folders in one home."""

    def __init__(self, home: Path) -> None:
        self._home = home
        generated = home / "generated"
        self.artifacts = generated / "artifacts" / "internalizations"
        self.sessions = generated / "sessions"
        self.history = refuse_link(generated / "inward") / "history.jsonl"
        self._lock = self.history.with_name("store.lock")
        # Beside the artifacts, since a rename cannot cross file systems. They are emptied without
        # a second look, so none may lead anywhere else.
        own = refuse_link(generated / "artifacts" / "inward")
        self.workshops = refuse_link(own / "building")
        self.checkpoints = refuse_link(own / "checkpoints")
        self.conversions = refuse_link(own / "conversions")
        self._trash = refuse_link(own / "trash")
        self._retired = refuse_link(own / "retired")

    @cached_property
    def real_home(self) -> str:
        """How the path of a source that lies in the home starts."""
        return os.path.join(os.path.realpath(self._home), "")

    def artifact(self, artifact_id: str) -> Path:
        """The folder of an artifact, whether it exists or not."""
        return refuse_link(self.artifacts / check_name("an artifact's id", artifact_id))

    def find(self, artifact_id: str) -> Path:
        """The folder that holds an artifact now, even halfway through its replacement."""
        published = self.artifact(artifact_id)
        for folder in (published, refuse_link(self._retired / artifact_id), published):
            if os.path.lexists(folder / MANIFEST):
                return folder
        raise UnknownArtifactError(
            f"There is no artifact {artifact_id} in {self.artifacts}.",
            recovery="See `inward internalize list`, and check --home and INWARD_HOME.",
        )

    def ids(self) -> list[str]:
        """The names of all folders, whole or not. Stray files, such as a `.gitkeep`, are none."""
        names = {*names_in(self.artifacts), *names_in(self._retired)}
        return sorted(
            n for n in names if is_id(n) or os.path.lexists(self.artifacts / n / MANIFEST)
        )

    def leases(self, session: str) -> Path:
        """The folder of a session's leases."""
        folder = refuse_link(self.sessions / check_name("a session's name", session))
        return refuse_link(folder / "internalize_mounts")

    def lease(self, session: str, artifact_id: str) -> Path:
        """The file of a lease."""
        return self.leases(session) / f"mount_{check_name('an id', artifact_id)}.json"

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
        self.empty_trash()  # slow for large adapters, so not under the lock

    def empty_trash(self) -> None:
        """Delete what was discarded."""
        for name in names_in(self._trash):
            delete(self._trash / name)

    def workshop_lock(self, artifact_id: str) -> Path:
        """The lock that is held while this id is built."""
        return self.workshops / f"{artifact_id}.lock"

    @contextmanager
    def workshop(self, artifact_id: str) -> Iterator[Path]:
        """An empty folder to build in, once no other process is building this id."""
        folder = self.workshops / artifact_id
        with locked(self.workshop_lock(artifact_id)):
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
        folder.rename(make_folder(self._trash) / os.urandom(8).hex())
