"""An artifact's id: the hash of everything that makes one request differ from another."""

import hashlib
import json
from collections.abc import Mapping
from contextlib import suppress
from itertools import pairwise
from typing import Any

from inward.internalize._records import Manifest
from inward.storage import canonical_json

TOOLS_PARAM, TEXT_PARAM, ENCODING_PARAM = "permitted_tools", "text_blake3", "inward_encoding"
RESERVED_PARAMS = (TOOLS_PARAM, TEXT_PARAM, ENCODING_PARAM)
"""What inward itself adds to a profile's parameters. They go into the id, but not to a build."""


def artifact_id_of(manifest: Manifest, params: Mapping[str, Any]) -> str:
    """The id that decapod computes too. `params` are those going in, not the build's report."""
    request = {
        "adapter_format": manifest.adapter_format,
        "base_model_id": manifest.base_model_id,
        "chunking_params": dict(params),
        "determinism_class": manifest.determinism_class,
        "internalizer_profile": manifest.internalizer_profile,
        "internalizer_version": manifest.internalizer_version,
        "schema_version": manifest.schema_version,
        "scopes": manifest.capabilities_contract.allowed_scopes,
        "source_hash": manifest.source_hash,
        "source_path": manifest.source_path,
        "ttl_seconds": manifest.ttl_seconds,
    }
    return f"int_{hashlib.sha256(canonical_json(request)).hexdigest()[:24]}"


def own_params(params: Mapping[str, Any]) -> dict[str, Any]:
    """The parameters that belong to the profile."""
    return {key: value for key, value in params.items() if key not in RESERVED_PARAMS}


def recipe_params(manifest: Manifest) -> dict[str, Any]:
    """The parameters that the user gave, as the recipe repeats them."""
    params = {}
    for flag, argument in pairwise(manifest.replay_recipe.args):
        if flag == "--param":
            key, _, value = argument.partition("=")
            with suppress(ValueError):
                params[key] = json.loads(value)
    return params
