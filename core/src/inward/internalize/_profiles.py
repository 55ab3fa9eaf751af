"""Finds a profile, its model and its program, and holds an artifact to them."""

import hashlib
import json
import marshal
import sys
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from copy import deepcopy
from functools import partial
from importlib.util import find_spec
from inspect import signature
from itertools import pairwise
from pathlib import Path
from typing import Any

from inward._absences import how_to_get
from inward._declarations import Deferred, ModelResolver, Profile
from inward._errors import InwardError, UsageError, describe, expect
from inward._kernel import Kernel
from inward._parameters import DeclaredParams
from inward._support.references import resolve
from inward._values import Model, Program, Progress, no_progress
from inward.internalize._errors import CREATE_AGAIN, ModelChangedError, ModelError, ProfileError
from inward.internalize._layout import check_name
from inward.internalize._records import Manifest
from inward.internalize._runtime import Artifact, Runtime
from inward.storage import canonical_json
from inward.storage._files import DISK_FULL

_CODE_SUFFIXES = (".py", ".so", ".pyd")


@contextmanager
def blaming(culprit: str) -> Iterator[None]:
    """Report a failure of a plugin's long-running code as that plugin's, without a traceback.

    Raises `ProfileError` in place of the failure. An `InwardError` passes as it is.
    """
    try:
        yield
    except (InwardError, BrokenPipeError):
        raise
    except (Exception, SystemExit) as error:
        if isinstance(error, OSError) and error.errno in DISK_FULL:
            raise
        raise ProfileError(
            f"The {culprit} failed: {describe(error)}",
            recovery="Run it again with INWARD_DEBUG=1 for the traceback; `inward plugins` says "
            "which distribution it comes from.",
        ) from error


def find_profile(kernel: Kernel, name: str) -> Profile:
    """The installed profile of that name. Raises `ProfileError` if there is none."""
    check_name("a profile's name", name)
    profiles = kernel.declared(Profile)
    found = [p for p in profiles if p.name == name] or [
        p for p in profiles if p.recorded_as == name
    ]
    if not found:
        installed = ", ".join(profile.name for profile in profiles) or "none"
        raise ProfileError(
            f"There is no profile {name!r}. Installed: {installed}.",
            recovery=how_to_get(kernel, name, only_if_known=True)
            or "Name one of those, or install its plugin. See `inward plugins`.",
            code="E_UNKNOWN_PROFILE",
        )
    return found[0]


def default_profile(kernel: Kernel) -> Profile:
    for profile in kernel.declared(Profile):
        if profile.is_default:
            return profile
    raise ProfileError(
        "No profile is named, and none that is installed is the default.",
        recovery="Give --profile. See `inward plugins`.",
        code="E_UNKNOWN_PROFILE",
    )


def profile_of(kernel: Kernel, manifest: Manifest) -> Profile:
    """The installed profile that an artifact names. Raises `ProfileError` if there is none."""
    found = maker_among(kernel.declared(Profile), manifest)
    if not found:
        name = manifest.internalizer_profile
        raise ProfileError(
            f"There is no profile {name!r}, which made {manifest.id}.",
            recovery=how_to_get(kernel, name, only_if_known=True)
            or "Install its plugin, or give --source to read the document again.",
            code="E_UNKNOWN_PROFILE",
        )
    return found


def maker_among(profiles: list[Profile], manifest: Manifest) -> Profile | None:
    """Several may be recorded under one name, and then the recipe tells which was asked for."""
    asked = dict(pairwise(manifest.replay_recipe.args)).get("--profile")
    named = [p for p in profiles if (p.recorded_as or p.name) == manifest.internalizer_profile]
    return min(named, key=lambda profile: profile.name != asked, default=None)


def check_version(profile: Profile, manifest: Manifest) -> None:
    made_by = manifest.internalizer_version, manifest.adapter_format
    if made_by != (profile.version, profile.adapter_format):
        raise ProfileError(
            f"{manifest.id} was made by {profile.name} {made_by[0]} (format {made_by[1]}), but "
            f"{profile.version} (format {profile.adapter_format}) is installed.",
            recovery=CREATE_AGAIN,
        )


def split_params(
    profile: Profile, given: Mapping[str, Any]
) -> tuple[dict[str, Any], dict[str, Any]]:
    """The parameters for a build and those for answering, each with the profile's defaults.

    Raises `UsageError` if the profile declares them as a class, and one is unknown or wrong.
    """
    if not isinstance(declared := profile.params, DeclaredParams):
        return {**declared, **given}, {}
    with blaming(f"profile {profile.name}"):
        values = declared.checked(profile.name, given)
    answering = {name: values.pop(name) for name in sorted(declared.for_answering)}
    return values, answering


def answering_params(
    profile: Profile, artifact: Artifact, given: Mapping[str, Any]
) -> dict[str, Any]:
    """`Options.params` for an artifact. Raises `UsageError` for a parameter of its build."""
    declared = profile.params
    names = declared.fields if isinstance(declared, DeclaredParams) else {}
    built_with = {name: value for name, value in artifact.params.items() if name in names}
    _, answering = split_params(profile, {**built_with, **given})
    if fixed := given.keys() - answering.keys():
        raise UsageError(
            f"The parameter {min(fixed)} was fixed when {artifact.id} was built.",
            recovery="Use --param with --source.",
        )
    return answering


def load_runtime(kernel: Kernel, profile: Profile, model: Model) -> AbstractContextManager[Runtime]:
    """Call a profile's `load`, with the context if it takes that. The result is to be entered.

    Raises `ProfileError` if the profile has no runtime.
    """
    if (load := profile.load) is None:
        raise ProfileError(
            f"The profile {profile.name} has no runtime.",
            recovery="Choose another --profile.",
            code="E_NO_RUNTIME",
        )
    with blaming(f"profile {profile.name}"):
        function = resolve(load.reference) if isinstance(load, Deferred) else load
        # With a default it may well mean something else, such as the length of the window.
        wanted = list(signature(function).parameters.values())[1:]
        if any(p.name == "context" and p.default is p.empty for p in wanted):
            return load(model, context=kernel.context())
        return load(model)


def resolve_model(kernel: Kernel, name: str, *, progress: Progress = no_progress) -> Model:
    """The model's verified files, which may mean a download; just its name if none is known.

    Raises `ModelError` if a resolver knows the name, but its files are not in order.
    """
    for resolver in kernel.declared(ModelResolver):
        with blaming(f"model resolver {resolver.name}"):
            if (model := resolver.resolve(name, kernel.context(), progress)) is not None:
                return expect(model, Model)
    return Model(name)


def model_for(
    kernel: Kernel, profile: Profile, model: str | Model | None, *, progress: Progress = no_progress
) -> Model:
    """The model as this profile needs it: resolved and accepted, or merely named.

    Raises `ModelError` if the profile cannot use it, and `UsageError` if there is none to use.
    """
    if not (model := model or profile.default_model):
        raise UsageError(
            f"The profile {profile.name} has no default model.", recovery="Name one with --model."
        )
    if isinstance(model, str):
        is_needed = profile.accepts or profile.bind
        model = resolve_model(kernel, model, progress=progress) if is_needed else Model(model)
    with blaming(f"profile {profile.name}"):
        if profile.accepts is None or profile.accepts(model):
            return model
    if model.id is None:
        raise ModelError(
            f"There is no model {model.name!r}.",
            recovery="Give an adopted name, a folder, a GGUF file, a Hugging Face id such as "
            "OWNER/NAME or OWNER/NAME:Q4_K_M, or ollama:NAME:TAG.",
            code="E_UNKNOWN_MODEL",
        )
    raise ModelError(
        f"The profile {profile.name} cannot use {model.name}, a {model.format} model.",
        recovery="Choose another --profile or --model.",
    )


def bound_params(profile: Profile, model: Model, params: Mapping[str, Any]) -> dict[str, Any]:
    """The parameters with what the profile binds to, as the JSON values that will be stored."""
    with blaming(f"profile {profile.name}"):
        added = profile.bind(model, deepcopy(params)) if profile.bind else {}
        bound: dict[str, Any] = json.loads(canonical_json({**params, **added}))
        return bound


def profile_and_model_of(
    kernel: Kernel,
    artifact: Artifact,
    *,
    model: str | Model | None = None,
    progress: Progress = no_progress,
) -> tuple[Profile, Model]:
    """What can mount an artifact, once it is shown that they are what made it.

    `model` may be another name for the same content, such as a folder that has moved. Raises
    `ProfileError` or `ModelError` if one is missing, and `ModelChangedError` if it differs.
    """
    manifest = artifact.manifest
    check_version(profile := profile_of(kernel, manifest), manifest)
    resolved = model_for(kernel, profile, model or manifest.base_model_id, progress=progress)
    then, now = dict(artifact.params), bound_params(profile, resolved, artifact.params)
    if not profile.bind:
        then["name"], now["name"] = manifest.base_model_id, resolved.name
    for key, actual in now.items():
        if then.get(key) != actual:
            raise ModelChangedError(
                f"{resolved.name} is not the model that made {artifact.id}; its {key} differs",
                expected=str(then.get(key)),
                actual=str(actual),
                recovery="Use the original model, or give --source to read the document again.",
            )
    return profile, resolved


def program_of(profile: Profile) -> Program:
    """What builds the profile's adapters. For Python code that is its whole top-level package."""
    with blaming(f"profile {profile.name}"):
        if profile.program:
            return expect(profile.program(), Program)
        build: Any = profile.build
        while isinstance(build, partial):
            build = build.func
        module = build.reference.split(":")[0] if isinstance(build, Deferred) else build.__module__
        digest = hashlib.sha256()
        for name, code in _code_of(module) or [(module, marshal.dumps(build.__code__))]:
            digest.update(f"{name}\0{len(code)}\0".encode() + code)
        return Program(f"python:{module}", digest.hexdigest())


def _code_of(module: str) -> list[tuple[str, bytes]]:
    """The files of the outermost regular package around a module, found without importing it."""
    parts = module.split(".")
    for name in (".".join(parts[: n + 1]) for n in range(len(parts))):
        if name in sys.modules:
            origin = getattr(sys.modules[name], "__file__", None)
        else:
            origin = (spec := find_spec(name)) and spec.origin
        if origin and (path := Path(origin)).is_file():
            files = sorted(path.parent.rglob("*")) if path.stem == "__init__" else [path]
            code = (file for file in files if file.suffix in _CODE_SUFFIXES or file == path)
            return [(file.relative_to(path.parent).as_posix(), file.read_bytes()) for file in code]
    return []
