"""What a profile's `build` is given, and what it must leave behind."""

import json
import os
import stat
from collections.abc import Iterator, Mapping
from contextlib import suppress
from copy import deepcopy
from functools import cached_property
from pathlib import Path
from shutil import copyfileobj
from typing import Any

from inward._declarations import Profile
from inward._errors import InwardError
from inward._kernel import Kernel
from inward._values import Model, Progress
from inward.documents import Document
from inward.internalize._content import content_of, key_of
from inward.internalize._errors import ProfileError
from inward.internalize._layout import ADAPTER, MANIFEST, Layout, delete, mark_used, names_in
from inward.internalize._profiles import blaming, program_of
from inward.internalize._records import Manifest
from inward.internalize._runtime import Artifact, Runtime
from inward.internalize._verify import examine, read
from inward.storage import canonical_json, make_folder, read_small_file, refuse_link, to_json


class BuildRequest:
    """Everything that a build needs. It must write the file `adapter`.

    A mapping that `build` returns becomes the manifest's `chunking_params`. `scratch` is an
    empty folder on the same disk as `adapter`, and is deleted afterwards. Files that the
    build puts in the folder `extras` are kept beside the adapter.

    `runtime` is the profile's runtime if the caller has it loaded, so that the build can share its
    weights. It goes on answering meanwhile, on other threads.
    """

    def __init__(
        self,
        kernel: Kernel,
        profile: Profile,
        *,
        document: Document,
        model: Model,
        params: Mapping[str, Any],
        folder: Path,
        progress: Progress,
        runtime: Runtime | None = None,
        checkpoints: Path | None = None,
    ) -> None:
        self.context = kernel.context()
        self.model = model
        self.params = json.loads(canonical_json(params))  # a copy, and always in the same order
        self.adapter = folder / ADAPTER
        self.scratch = make_folder(folder / "scratch")
        self.extras = make_folder(folder / "extras")
        self.progress = progress
        self.runtime = runtime
        self._profile = profile
        self._document = document
        self._checkpoints = checkpoints or folder / "checkpoints"
        self._params_at_first = deepcopy(self.params)

    @cached_property
    def source(self) -> Path:
        """The document's file. What a build makes of it is shared only for the very same bytes."""
        return self._document.path

    @property
    def text(self) -> str:
        """The document as text. A build that does not ask for it takes files of any size."""
        return self._document.text

    @cached_property
    def content_key(self) -> str:
        """The key that `inward.internalize.content_key` will give for the artifact."""
        content = content_of(self._profile, self._document)
        return key_of(self._profile, content, self.model, self._params_at_first)

    @cached_property
    def checkpoints(self) -> Path:
        """A folder that outlives a failure or a kill, so that a long build can go on from there.

        The next build of the same text, model, program and parameters finds it as it was left. It
        is deleted once the artifact exists, or by gc after a week.
        """
        for other in set(names_in(refuse_link(self._checkpoints))) - {self.content_key}:
            delete(self._checkpoints / other)
        folder = make_folder(refuse_link(self._checkpoints / self.content_key))
        mark_used(self._checkpoints, self.context.now)
        return folder

    @cached_property
    def previous(self) -> Artifact | None:
        """The newest intact artifact that this program and model made of this file, if any.

        The file may have been edited since. Finding it reads every manifest in the store.
        """
        layout, program = Layout(self.context.home), program_of(self._profile)
        wanted = (
            self._profile.recorded_as or self._profile.name,
            self._profile.version,
            self.model.name,
        )
        earlier = [
            (m.created_at, artifact_id, m.source_hash)
            for artifact_id, m in made_of(layout, self._document.path)
            if (m.internalizer_profile, m.internalizer_version, m.base_model_id) == wanted
            and program.stands_for(m.binary_hash)
        ]
        for _, artifact_id, source_hash in sorted(earlier, reverse=True):
            with suppress(InwardError, OSError):
                findings = examine(self.context.kernel, artifact_id, source_hash=source_hash)
                findings.raise_first()
                return findings.stored.as_artifact()
        return None

    def pack(self, folder: Path) -> None:
        """Write a folder's files as the adapter. The same files always give the same bytes."""
        from zipfile import ZipFile, ZipInfo

        if not (files := sorted(filter(Path.is_file, folder.rglob("*")))):
            raise FileNotFoundError(f"{folder} holds no files to pack")
        with ZipFile(self.adapter, "w") as archive:
            for path in files:
                member = ZipInfo(path.relative_to(folder).as_posix())
                with path.open("rb") as file, archive.open(member, "w", force_zip64=True) as packed:
                    copyfileobj(file, packed)


def made_of(layout: Layout, source: Path) -> Iterator[tuple[str, Manifest]]:
    """The artifacts of a file, in any of its versions."""
    name = to_json(source.name)[1:].encode()
    for artifact_id in layout.ids():
        with suppress(InwardError, OSError):
            if name not in read_small_file(layout.find(artifact_id) / MANIFEST, recovery=""):
                continue  # a look costs a tenth of parsing it
            manifest = read(layout, artifact_id).manifest
            if manifest.source_path == str(source):
                yield artifact_id, manifest


def run_build(profile: Profile, request: BuildRequest) -> dict[str, Any] | None:
    """Build the adapter. Gives what the build reported, if anything."""
    request.progress(f"Building with {profile.name}")
    with request.model.unchanged(), blaming(f"profile {profile.name}"):
        result = profile.build(request)
        report = json.loads(canonical_json(dict(result))) if isinstance(result, Mapping) else None
    finish_adapter(f"profile {profile.name}", request)
    return report


def took_only_text(profile: Profile, request: BuildRequest) -> bool:
    """Whether its adapter fits any file with this text. One that binds is bound to the text."""
    return not profile.takes_file and bool(profile.bind or "source" not in vars(request))


def finish_adapter(writer: str, request: BuildRequest) -> None:
    """Refuse what is no adapter, and flush one to disk."""
    found = request.adapter.lstat() if os.path.lexists(request.adapter) else None
    if not found or not stat.S_ISREG(found.st_mode) or found.st_nlink > 1:
        left = "a link or a folder as its adapter" if found else "no adapter"
        raise ProfileError(
            f"The {writer} left {left}.",
            recovery="It must write a regular file at `request.adapter`.",
        )
    request.adapter.chmod(0o600)
    with request.adapter.open("rb+") as file:
        os.fsync(file.fileno())
