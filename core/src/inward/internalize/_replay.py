"""Builds an artifact a second time, to see whether its profile keeps its promise."""

from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory

from attrs import frozen

from inward._kernel import Kernel
from inward._values import Progress, no_progress
from inward.documents import Document
from inward.internalize import _errors as errors
from inward.internalize._build import BuildRequest, run_build
from inward.internalize._profiles import profile_and_model_of, program_of
from inward.internalize._records import SCHEMA_VERSION
from inward.internalize._verify import examine
from inward.storage import explaining_os_errors, sha256_file

_NO_OBSTACLE = errors.ArtifactExpiredError, errors.AdapterDamagedError


@frozen(kw_only=True)
class ReplayResult:
    """What `replay` gives. `success` means that the two SHA-256 hashes are equal."""

    schema_version: str = SCHEMA_VERSION
    success: bool
    artifact_id: str
    expected_hash: str
    actual_hash: str
    same_program: bool


@explaining_os_errors("replay the artifact")
def replay(kernel: Kernel, artifact_id: str, *, progress: Progress = no_progress) -> ReplayResult:
    """Build again in a temporary folder. The manifest's recipe is never run as a command.

    Gives both hashes. Raises `NotReplayableError` unless the profile is deterministic.
    """
    findings = examine(kernel, artifact_id)
    artifact = findings.stored.as_artifact()
    manifest = artifact.manifest
    for problem in findings.problems:
        if not isinstance(problem, _NO_OBSTACLE):
            raise problem
    if manifest.replay_recipe.mode != "replayable":
        raise errors.NotReplayableError(
            f"{artifact_id} is not replayable: {manifest.replay_recipe.reason}.",
            recovery="Only the artifacts of a deterministic profile can be replayed.",
        )
    encoding = dict(pairwise(manifest.replay_recipe.args)).get("--encoding")
    document = Document(kernel, manifest.source_path, encoding=encoding)
    profile, model = profile_and_model_of(kernel, artifact, progress=progress)
    with TemporaryDirectory(prefix="inward-replay-") as folder:
        request = BuildRequest(
            kernel,
            profile,
            document=document,
            model=model,
            params={**profile.params, **artifact.params},
            folder=Path(folder),
            progress=progress,
        )
        request.previous = None  # or a build could copy the very adapter that it is checked against
        run_build(profile, request)
        document.check_unchanged()
        actual = sha256_file(request.adapter)
    return ReplayResult(
        success=actual == manifest.adapter_hash,
        artifact_id=artifact_id,
        expected_hash=manifest.adapter_hash,
        actual_hash=actual,
        same_program=program_of(profile).stands_for(manifest.binary_hash),
    )
