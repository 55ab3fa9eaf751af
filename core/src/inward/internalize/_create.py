"""Turns a request into an artifact, or finds that it exists already."""

import json
import os
import platform
import sys
from collections.abc import Iterable, Mapping
from contextlib import AbstractContextManager, ExitStack, nullcontext
from datetime import datetime
from functools import cache
from pathlib import Path
from typing import Any

from attrs import evolve
from blake3 import blake3

from inward._declarations import Profile
from inward._errors import UsageError
from inward._kernel import Kernel
from inward._support.nesting import check_nesting
from inward._values import Model, Program, Progress, no_progress
from inward.documents import Document, DocumentError
from inward.documents._content import MAX_TEXT_BYTES
from inward.internalize._build import BuildRequest, made_of, run_build
from inward.internalize._cap import keep_cap, max_store_size
from inward.internalize._errors import ProfileError, UnknownArtifactError
from inward.internalize._expiry import expiry
from inward.internalize._identity import (
    ENCODING_PARAM,
    RESERVED_PARAMS,
    TEXT_PARAM,
    TOOLS_PARAM,
    artifact_id_of,
    own_params,
)
from inward.internalize._layout import ADAPTER, MANIFEST, SEAL, Layout, mark_used
from inward.internalize._profiles import bound_params, find_profile, model_for, program_of
from inward.internalize._records import (
    DEFAULT_TOOL,
    DEFAULT_TOOLS,
    Contract,
    CreateResult,
    Manifest,
    ProvenanceEntry,
    ReplayRecipe,
    RiskTier,
    Seal,
)
from inward.internalize._reporting import Build, reported
from inward.internalize._runtime import Runtime
from inward.internalize._verify import examine
from inward.storage import (
    DamagedRecordError,
    NewerFormatError,
    blake3_file,
    canonical_json,
    explaining_os_errors,
    make_folder,
    sha256_file,
    write_record,
)


@explaining_os_errors("create the artifact")
def create(
    kernel: Kernel,
    source: str | os.PathLike[str] | Document,
    *,
    model: str | Model | None = None,
    profile: str = "noop",
    ttl: int = 0,
    scopes: Iterable[str] = (),
    params: Mapping[str, Any] | None = None,
    permitted_tools: Iterable[str] = (),
    runtime: AbstractContextManager[Runtime] | None = None,
    progress: Progress = no_progress,
) -> CreateResult:
    """Build an artifact, unless this same request has an intact one from the same program.

    It appears whole or not at all, and concurrent requests for it build it once. `runtime` is
    entered only for a build, which gets it as `BuildRequest.runtime`.
    """
    expiry(kernel.now(), ttl)
    given, contract = dict(params or {}), _contract(scopes, permitted_tools)
    _check_recordable(given, model if isinstance(model, str) else "", contract)
    chosen, cap = find_profile(kernel, profile), max_store_size(kernel)
    document = source if isinstance(source, Document) else Document(kernel, source)
    _check_path(document.path)

    added: dict[str, Any] = {ENCODING_PARAM: document.encoding} if document.encoding else {}
    if chosen.bind:  # first, so that a bad source costs no download
        added[TEXT_PARAM] = blake3(document.text.encode(errors="surrogatepass")).hexdigest()
    if contract.permitted_tools != DEFAULT_TOOLS:
        added[TOOLS_PARAM] = list(contract.permitted_tools)
    resolved = model_for(kernel, chosen, model, progress=progress)
    going_in = bound_params(chosen, resolved, {**chosen.params, **given}) | added
    program, layout = program_of(chosen), Layout(kernel.home)

    @cache
    def draft() -> Manifest:
        unnamed = _draft(kernel.now(), chosen, program, document, resolved, ttl, contract, given)
        return evolve(unnamed, id=artifact_id_of(unnamed, going_in))

    def reuse() -> CreateResult | str | None:
        if _is_huge(document) and not any(made_of(layout, document.path)):
            return None
        return _reuse(layout, draft(), program, kernel.now())

    if isinstance(found := reuse(), CreateResult):
        return found
    progress("Waiting for its turn to build")
    known_id = None if _is_huge(document) else draft().id
    with layout.workshop(known_id or _unhashed_id(document)) as workshop, ExitStack() as building:
        if isinstance(found := reuse(), CreateResult):
            return found  # another process built it while we waited
        build = Build(
            source=document.path, profile=chosen.name, model=resolved.name, artifact_id=known_id
        )
        building.enter_context(reported(kernel, build))
        with runtime or nullcontext() as loaded:
            request = BuildRequest(
                kernel,
                chosen,
                document=document,
                model=resolved,
                params=own_params(going_in),
                folder=workshop,
                progress=progress,
                runtime=loaded,
            )
            report = run_build(chosen, request)
        if program_of(chosen) != program:
            raise ProfileError(
                f"The program {program.name} changed during the build.", recovery="Try again."
            )
        progress("Sealing")
        manifest = evolve(draft(), chunking_params=going_in if report is None else report)
        document.check_unchanged()
        finished = make_folder(workshop / "finished")
        request.adapter.rename(finished / ADAPTER)
        manifest = _seal(finished, manifest, going_in, kernel.now())
        folder = layout.publish(finished, manifest.id)
    keep_cap(kernel, cap, manifest.id)
    return _result(folder, manifest, cache_hit=False, reason=found)


def _check_path(path: Path) -> None:
    if any("\ud800" <= character <= "\udfff" for character in str(path)):
        raise DocumentError(
            f"The path {path} is not UTF-8, so a manifest cannot record it.",
            recovery="Rename the file or its folder.",
        )


def _is_huge(document: Document) -> bool:
    """Such a file is hashed after its first build, so that one that needs text fails at once."""
    return document.size > MAX_TEXT_BYTES


def _unhashed_id(document: Document) -> str:
    return f"int_{blake3(os.fsencode(document.path)).hexdigest(12)}"


def _contract(scopes: Iterable[str], tools: Iterable[str]) -> Contract:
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


def _check_recordable(params: dict[str, Any], *others: object) -> None:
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


def _draft(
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
        extraction_method=profile.name,
        chunking_params={},
        base_model_id=model.name,
        internalizer_profile=profile.name,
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


def _reuse(
    layout: Layout, draft: Manifest, program: Program, now: datetime
) -> CreateResult | str | None:
    """The cache hit; else why the existing artifact will not do; else `None`, as there is none."""
    try:
        findings = examine(layout, draft.id, now, source_hash=draft.source_hash, lazy=True)
    except UnknownArtifactError:
        return None
    except DamagedRecordError as error:
        return error.message
    stored = findings.stored
    if isinstance(stored.unusable, NewerFormatError):
        raise stored.unusable
    if findings.problems:
        return findings.problems[0].message
    if not program.stands_for(stored.manifest.binary_hash):
        return f"The program of the profile {draft.internalizer_profile} has changed."
    if _request_of(stored.manifest) != _request_of(draft):
        return f"The manifest of {draft.id} describes another request."
    return _result(stored.folder, stored.manifest, cache_hit=True)


def _request_of(manifest: Manifest) -> tuple[str, bool]:
    """Shows an edit to a manifest that has no seal. decapod's default tool is as good as ours."""
    return artifact_id_of(manifest, {}), manifest.capabilities_contract.admits(DEFAULT_TOOL)


def _seal(folder: Path, draft: Manifest, params: dict[str, Any], moment: datetime) -> Manifest:
    now = moment.replace(microsecond=0)
    entry = ProvenanceEntry(
        op="internalize.create", timestamp=now, actor=DEFAULT_TOOL, inputs_hash=draft.source_hash
    )
    manifest = evolve(
        draft,
        created_at=now,
        expires_at=expiry(now, draft.ttl_seconds) if draft.ttl_seconds else None,
        provenance=(entry,),
        adapter_hash=sha256_file(folder / ADAPTER),
    )
    write_record(folder / MANIFEST, manifest)
    seal = Seal(
        manifest_blake3=blake3_file(folder / MANIFEST),
        adapter_blake3=blake3_file(folder / ADAPTER),
        params=params,
    )
    write_record(folder / SEAL, seal)
    mark_used(folder, moment)
    return manifest


def _result(
    folder: Path, manifest: Manifest, *, cache_hit: bool, reason: str | None = None
) -> CreateResult:
    return CreateResult(
        artifact_id=manifest.id,
        artifact_path=str(folder),
        cache_hit=cache_hit,
        manifest=manifest,
        source_hash=manifest.source_hash,
        adapter_hash=manifest.adapter_hash,
        rebuild_reason=reason,
    )
