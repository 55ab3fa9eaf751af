"""An artifact as the contents of a parcel, and back."""

import json
import shutil
from itertools import pairwise
from pathlib import Path

from inward.internalize import Artifact, BuildRequest, Fetched
from inward_share._parcels import Entry, ParcelError

_ADAPTER = "adapter.bin"


def describe(artifact: Artifact, key: str) -> tuple[Entry, dict[str, Path]]:
    """Its entry for a label, and its files. Neither has a path of this machine."""
    manifest, flags = artifact.manifest, list(pairwise(artifact.manifest.replay_recipe.args))
    given = (value.partition("=") for flag, value in flags if flag == "--param")
    model = Path(manifest.base_model_id)
    entry = Entry(
        key=key,
        profile=dict(flags).get("--profile", manifest.internalizer_profile),
        model=model.name if model.is_absolute() else manifest.base_model_id,
        params={name: json.loads(value) for name, _, value in given},
        report=manifest.chunking_params,
        created_at=manifest.created_at,
        encoding=dict(flags).get("--encoding"),
        source_hash=artifact.needs_source_hash,
        ttl_seconds=manifest.ttl_seconds,
        scopes=manifest.capabilities_contract.allowed_scopes,
        permitted_tools=manifest.capabilities_contract.permitted_tools,
    )
    extras = {p.relative_to(artifact.adapter.parent).as_posix(): p for p in artifact.extras}
    files = {_ADAPTER: artifact.adapter, **extras}
    return entry, {f"{key}/{name}": path for name, path in files.items()}


def hand_over(unpacked: Path, entry: Entry, signer: str, request: BuildRequest) -> Fetched:
    """Move an entry's files to where the request wants them."""
    folder = unpacked / entry.key
    if not (folder / _ADAPTER).is_file():
        raise ParcelError("it has no adapter")
    shutil.move(folder / _ADAPTER, request.adapter)
    shutil.copytree(folder, request.extras, dirs_exist_ok=True)
    return Fetched(signer, report=entry.report, source_hash=entry.source_hash)
