"""Turns a request into an artifact, or finds that it exists already."""

import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, nullcontext
from functools import cache
from pathlib import Path
from typing import Any

from attrs import evolve
from blake3 import blake3

from inward._declarations import Profile, Supplier
from inward._kernel import Kernel
from inward._values import Model, Program, Progress, no_progress
from inward.documents import Document
from inward.documents._content import MAX_TEXT_BYTES
from inward.internalize._build import BuildRequest, made_of, run_build, took_only_text
from inward.internalize._cap import keep_cap, max_store_size
from inward.internalize._content import text_hash
from inward.internalize._drafting import check_path, check_recordable, contract_of, draft_manifest
from inward.internalize._errors import NotFetchedError, ProfileError, UnknownArtifactError
from inward.internalize._expiry import expiry
from inward.internalize._identity import (
    ENCODING_PARAM,
    TEXT_PARAM,
    TOOLS_PARAM,
    artifact_id_of,
    own_params,
)
from inward.internalize._layout import Layout, delete, mark_used
from inward.internalize._profiles import (
    bound_params,
    default_profile,
    find_profile,
    model_for,
    program_of,
    split_params,
)
from inward.internalize._records import (
    DEFAULT_TOOL,
    DEFAULT_TOOLS,
    Contract,
    CreateResult,
    Manifest,
)
from inward.internalize._reporting import Build, reported
from inward.internalize._runtime import Runtime
from inward.internalize._sealing import keep_foreign_files, seal
from inward.internalize._supplying import Supply
from inward.internalize._verify import examine, read
from inward.storage import (
    DamagedRecordError,
    NewerFormatError,
    explaining_os_errors,
    make_folder,
)


@explaining_os_errors("create the artifact")
def create(
    kernel: Kernel,
    source: str | os.PathLike[str] | Document,
    *,
    model: str | Model | None = None,
    profile: str | None = None,
    ttl: int = 0,
    scopes: Iterable[str] = (),
    params: Mapping[str, Any] | None = None,
    permitted_tools: Iterable[str] = (),
    runtime: AbstractContextManager[Runtime] | None = None,
    progress: Progress = no_progress,
    suppliers: Sequence[Supplier] | None = None,
    may_build: bool = True,
) -> CreateResult:
    """Give the artifact of a source: the intact one in the store, else a fetched or a new one.

    It appears whole or not at all, and concurrent requests for it build it once. `profile`
    defaults to the one that `is_default`. `runtime` is entered only for a build, which gets it as
    `BuildRequest.runtime`. `suppliers` stand in for the installed ones.

    Raises `UsageError` for a bad request, `DocumentError`, `ModelError` or `ProfileError` for a
    bad source, model or build, and `NotFetchedError` if it would have to build but may not.
    """
    expiry(kernel.now(), ttl)
    given, contract = dict(params or {}), contract_of(scopes, permitted_tools)
    check_recordable(given, model if isinstance(model, str) else "", contract)
    chosen = default_profile(kernel) if profile is None else find_profile(kernel, profile)
    building, answering = split_params(chosen, given)
    given = {name: value for name, value in given.items() if name not in answering}
    cap = max_store_size(kernel)
    document = source if isinstance(source, Document) else Document(kernel, source)
    check_path(document.path)

    added = _reserved_params(chosen, document, contract)  # first: a bad source costs no download
    resolved = model_for(kernel, chosen, model, progress=progress)
    going_in = bound_params(chosen, resolved, building) | added
    program, layout = program_of(chosen), Layout(kernel.home)

    @cache
    def draft() -> Manifest:
        facts = chosen, program, document, resolved, ttl, contract, given
        unnamed = draft_manifest(kernel.now(), *facts)
        return evolve(unnamed, id=artifact_id_of(unnamed, going_in))

    def reuse() -> CreateResult | str | None:
        if _is_huge(document) and not any(made_of(layout, document.path)):
            return None
        return _reuse(kernel, draft(), program, resolved)

    if isinstance(found := reuse(), CreateResult):
        return found
    progress("Waiting for its turn to build")
    known_id = None if _is_huge(document) else draft().id
    with layout.workshop(known_id or _unhashed_id(document)) as workshop, ExitStack() as stack:
        if isinstance(found := reuse(), CreateResult):
            return found  # another process built it while we waited
        request = BuildRequest(
            kernel,
            chosen,
            document=document,
            model=resolved,
            params=own_params(going_in),
            folder=workshop,
            progress=progress,
            checkpoints=layout.checkpoints / workshop.parent.name,
        )
        asked = kernel.declared(Supplier) if suppliers is None else suppliers
        supply = Supply(asked, request, document)
        if supplied := supply.fetch():
            report, of_text_alone = supplied[0].report, supplied[0].source_hash is None
        elif may_build:
            facts = Build(
                source=document.path, profile=chosen.name, model=resolved.name, artifact_id=known_id
            )
            stack.enter_context(reported(kernel, facts))
            report = _build(chosen, program, request, runtime)
            of_text_alone = took_only_text(chosen, request)
        else:
            raise NotFetchedError(document.path.name, tuple(supply.warnings))
        progress("Sealing")
        manifest = evolve(
            draft(),
            chunking_params=going_in if report is None else report,
            provenance=supplied[1:] if supplied else (),
        )
        document.check_unchanged()
        finished = make_folder(workshop / "finished")
        manifest = seal(
            finished, request, manifest, going_in, kernel.now(), of_text_alone=of_text_alone
        )
        keep_foreign_files(layout, manifest.id, finished)
        mark_used(finished, kernel.now())
        folder = layout.publish(finished, manifest.id)
        delete(layout.checkpoints / workshop.parent.name)
    if not supplied:
        supply.offer(lambda: read(layout, manifest.id).as_artifact())
    keep_cap(kernel, cap, manifest.id)
    result = _result(folder, manifest, cache_hit=False, reason=found)
    return evolve(result, fetched=bool(supplied), warnings=tuple(supply.warnings))


def _reserved_params(profile: Profile, document: Document, contract: Contract) -> dict[str, Any]:
    added: dict[str, Any] = {ENCODING_PARAM: document.encoding} if document.encoding else {}
    if profile.bind:
        added[TEXT_PARAM] = text_hash(document)
    if contract.permitted_tools != DEFAULT_TOOLS:
        added[TOOLS_PARAM] = list(contract.permitted_tools)
    return added


def _build(
    profile: Profile,
    program: Program,
    request: BuildRequest,
    runtime: AbstractContextManager[Runtime] | None,
) -> dict[str, Any] | None:
    with runtime or nullcontext() as request.runtime:
        report = run_build(profile, request)
    if program_of(profile) != program:
        raise ProfileError(
            f"The program {program.name} changed during the build.", recovery="Try again."
        )
    return report


def _is_huge(document: Document) -> bool:
    """Such a file is hashed after its first build, so that one that needs text fails at once."""
    return document.size > MAX_TEXT_BYTES


def _unhashed_id(document: Document) -> str:
    return f"int_{blake3(os.fsencode(document.path)).hexdigest(12)}"


def _reuse(
    kernel: Kernel, draft: Manifest, program: Program, model: Model
) -> CreateResult | str | None:
    """The cache hit; else why the existing artifact will not do; else `None`, as there is none."""
    try:
        findings = examine(kernel, draft.id, source_hash=draft.source_hash, lazy=True)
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
    if stored.seal and stored.seal.model_id not in (None, model.id):
        return f"The model {model.name} has changed."
    if _request_of(stored.manifest) != _request_of(draft):
        return f"The manifest of {draft.id} describes another request."
    return _result(stored.folder, stored.manifest, cache_hit=True)


def _request_of(manifest: Manifest) -> tuple[str, bool]:
    """Shows an edit to a manifest that has no seal. decapod's default tool is as good as ours."""
    return artifact_id_of(manifest, {}), manifest.capabilities_contract.admits(DEFAULT_TOOL)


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
