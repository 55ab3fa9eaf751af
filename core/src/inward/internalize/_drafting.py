"""Checks a request, and writes its manifest as far as that is known before the build."""

import json
import platform
import sys
from collections.abc import Iterable, Mapping
from datetime import datetime
from pathlib import Path
from typing import Any

from inward._declarations import Profile
from inward._errors import UsageError
from inward._support.nesting import check_nesting
from inward._values import Model, Program
from inward.documents import Document, DocumentError
from inward.internalize._identity import (
    RESERVED_PARAMS,
)
from inward.internalize._layout import ADAPTER
from inward.internalize._records import (
    DEFAULT_TOOLS,
    Contract,
    Manifest,
    ReplayRecipe,
    RiskTier,
)
from inward.storage import (
    canonical_json,
)


def check_path(path: Path) -> None:
    if any("\ud800" <= character <= "\udfff" for character in str(path)):
        raise DocumentError(
            f"The path {path} is not UTF-8, so a manifest cannot record it.",
            recovery="Rename the file or its folder.",
        )


def contract_of(scopes: Iterable[str], tools: Iterable[str]) -> Contract:
    allowed, permitted = _names(scopes) or ("qa",), _names(tools)
    is_default = not permitted or set(permitted) == set(DEFAULT_TOOLS)
    return Contract(
        allowed_scopes=allowed,
        permitted_tools=DEFAULT_TOOLS if is_default else permitted,
        allow_code_gen="code-gen" in allowed,
    )


def _names(given: Iterable[str]) -> tuple[str, ...]:
    """Sorted and unique. Each item may be a list with commas, as on the command line."""
    joined = given if isinstance(given, str) else ",".join(given)
    return tuple(sorted({name.strip() for name in joined.split(",")} - {""}))


def check_recordable(params: dict[str, Any], *others: object) -> None:
    if reserved := params.keys() & RESERVED_PARAMS:
        raise UsageError(
            f"The parameter {min(reserved)} is set by inward itself.", recovery="Leave it out."
        )
    try:
        check_nesting(params)
        canonical_json([params, *others])
    except (TypeError, ValueError) as error:
        raise UsageError(
            f"The request cannot be written as JSON: {error}",
            recovery="Use only valid text, finite numbers, booleans, lists and objects.",
        ) from None


def draft_manifest(
    now: datetime,
    profile: Profile,
    program: Program,
    document: Document,
    model: Model,
    ttl: int,
    contract: Contract,
    given: Mapping[str, Any],
) -> Manifest:
    """The manifest as far as it is known before the build."""
    tools = contract.permitted_tools
    flags = [("--source", str(document.path)), ("--model", model.name), ("--profile", profile.name)]
    flags += [("--encoding", document.encoding)] if document.encoding else []
    flags += [("--ttl", str(ttl))] if ttl else []
    flags += (("--scope", scope) for scope in contract.allowed_scopes)
    flags += (("--param", f"{k}={json.dumps(v, ensure_ascii=False)}") for k, v in given.items())
    flags += (("--permit-tool", tool) for tool in tools if tools != DEFAULT_TOOLS)
    words = (word for f, v in flags for word in ([f"{f}={v}"] if v.startswith("-") else [f, v]))
    system = f"os={sys.platform} arch={platform.machine()}"
    is_replayable = profile.determinism == "deterministic"
    return Manifest(
        id="",
        source_hash=document.hash,
        source_path=str(document.path),
        extraction_method=profile.recorded_as or profile.name,
        chunking_params={},
        base_model_id=model.name,
        internalizer_profile=profile.recorded_as or profile.name,
        internalizer_version=profile.version,
        adapter_format=profile.adapter_format,
        created_at=now,
        ttl_seconds=ttl,
        provenance=(),
        replay_recipe=ReplayRecipe(
            mode="replayable" if is_replayable else "non_replayable",
            command="inward",
            args=("internalize", "create", *words),
            env={},
            reason="deterministic profile with pinned binary hash"
            if is_replayable
            else "best_effort profile may depend on nondeterministic runtime or hardware",
        ),
        adapter_hash="",
        adapter_path=ADAPTER,
        capabilities_contract=contract,
        risk_tier=RiskTier(),
        determinism_class=profile.determinism,
        binary_hash=program.hash,
        runtime_fingerprint=f"{system} executable={program.name}",
    )
