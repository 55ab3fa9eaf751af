"""Settles which profile and model a question is put to."""

import os
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, suppress
from copy import deepcopy
from typing import Any

from attrs import evolve, frozen

import inward
from inward import internalize
from inward.cli import extra_command
from inward.documents import Document
from inward_ask._defaults import Settings
from inward_ask._endpoint import ENDPOINT

_ENGINES = ("llamacpp", "transformers")
# With these a profile says that another may well take the request.
_DECLINING = ("E_INVALID_ARGS", "E_UNSUPPORTED_MODEL", "E_NO_RUNTIME")
_STRONG_BYTES = 1_600_000_000  # about 3B parameters at four bits

FORMER_DEFAULT = "kv"
"""What release 0.1.0 took for a collection or conversation that names no profile."""


@frozen
class Recipe:
    """How a document is to be read."""

    profile: inward.Profile
    model: inward.Model
    params: Mapping[str, Any]

    @property
    def advice(self) -> inward.Advice:
        """How the model answers best, as far as anyone says."""
        return self.model.advice or self.profile.advice or inward.Advice()

    @property
    def has_language_model(self) -> bool:
        """A profile without one may only match words, or run a program."""
        return bool(self.profile.accepts or self.profile.bind or self.profile.advice)

    @property
    def is_strong(self) -> bool:
        """Whether the model can be trusted with more than reading off an answer."""
        if self.advice.is_strong is not None:
            return self.advice.is_strong
        return sum(file.stat().st_size for file in self.model.files) >= _STRONG_BYTES

    def options(self, given: internalize.Options) -> internalize.Options:
        """The options, with those of the parameters that are for answering."""
        own = {k: v for k, v in self.params.items() if k in self.profile.for_answering}
        return evolve(given, params=own | given.params)

    def create(
        self,
        kernel: inward.Kernel,
        document: Document,
        progress: inward.Progress,
        *,
        runtime: AbstractContextManager[internalize.Runtime] | None = None,
        may_build: bool = True,
    ) -> internalize.CreateResult:
        """Create or reuse the document's artifact. The keywords are as for `internalize.create`."""
        return internalize.create(
            kernel,
            document,
            model=self.model,
            profile=self.profile.name,
            params=self.params,
            runtime=runtime,
            may_build=may_build,
            progress=progress,
        )


def describe(recipe: Recipe) -> str:
    """In words that differ wherever the window may."""
    params = map(str, sorted(recipe.params.items()))
    return " ".join([recipe.profile.name, recipe.model.name, *params])


def choose(
    kernel: inward.Kernel,
    *,
    profile: str | None = None,
    model: str | None = None,
    params: Mapping[str, Any] | None = None,
    prefer: str | None = None,
    progress: inward.Progress = inward.no_progress,
) -> Recipe:
    """Settle what was left open, by the config and the installed profiles.

    If no profile is named, the first that takes the model and the parameters is chosen, and the
    one to `prefer` is tried before the others.
    """
    settings, params = kernel.settings("ask", Settings), params or {}
    defaults = {} if model else settings.params
    model = model or settings.model
    if profile := profile or settings.profile:
        named = internalize.find_profile(kernel, profile)
        check_runtime(kernel, named)
        if not defaults:  # before a model is fetched
            internalize.split_params(named, params)
        # A profile that needs no model still has to put a name in the manifest.
        name = model or named.default_model or (None if named.accepts or named.bind else "none")
        resolved = internalize.model_for(kernel, named, name, progress=progress)
        return _with_defaults(Recipe(named, resolved, params), defaults)

    if not (able := candidates(kernel, prefer)):
        raise _no_runtime(kernel)
    if model:
        resolved = internalize.resolve_model(kernel, model, progress=progress)
        recipe = Recipe(_first_taker(kernel, able, resolved, params), resolved, params)
    else:
        recipe = _with_default_model(kernel, able, params, progress)
    return _with_defaults(recipe, defaults)


def _with_default_model(
    kernel: inward.Kernel,
    able: list[inward.Profile],
    params: Mapping[str, Any],
    progress: inward.Progress,
) -> Recipe:
    """Each profile is tried with its own default model."""
    refusals: list[inward.InwardError] = []
    for name in dict.fromkeys(p.default_model for p in able if p.default_model) or [None]:
        sharing = [profile for profile in able if profile.default_model == name]
        if refusals and (wrong := _wrong_params(sharing, inward.Model(name or ""), params)):
            refusals += wrong
            continue
        resolved = internalize.model_for(kernel, sharing[0], None, progress=progress)
        try:
            return Recipe(_first_taker(kernel, sharing, resolved, params), resolved, params)
        except inward.InwardError as error:
            if error.code not in _DECLINING:
                raise
            refusals.append(error)
    raise _combined(kernel, refusals) if refusals[1:] else refusals[0]


def _wrong_params(
    profiles: list[inward.Profile], unfetched: inward.Model, params: Mapping[str, Any]
) -> list[inward.InwardError]:
    """Their refusals, if all refuse the parameters. A typo must not fetch a second model."""
    with suppress(inward.InwardError):
        refusals = [_refusal_of(Recipe(profile, unfetched, params)) for profile in profiles]
        wrong: list[inward.InwardError] = [r for r in refusals if isinstance(r, inward.UsageError)]
        return wrong if len(wrong) == len(profiles) else []
    return []


def default_profile(kernel: inward.Kernel) -> str | None:
    """The name of the profile that is tried first today, if any can answer."""
    return next((profile.name for profile in candidates(kernel, None)), None)


def lasting_model_name(kernel: inward.Kernel, name: str) -> str:
    """A model's name as it can be stored: one that means the same in any folder.

    As everywhere, an adopted model comes before a path of the same spelling.
    """
    if os.path.isabs(name) or not os.path.exists(name):
        return name
    model = internalize.resolve_model(kernel, name)
    is_a_name = model.id and name in (model.name, model.advice and model.advice.name)
    return name if is_a_name else os.path.abspath(name)


def default_model(kernel: inward.Kernel) -> str:
    """The model that the profiles bring, for a home whose config names none."""
    for profile in candidates(kernel, kernel.settings("ask", Settings).profile):
        if profile.default_model:
            return profile.default_model
    raise _no_runtime(kernel)


def candidates(kernel: inward.Kernel, prefer: str | None) -> list[inward.Profile]:
    found = [p for p in kernel.declared(inward.Profile) if p.load and p.accepts]
    return sorted(found, key=lambda p: (p.name != prefer, not _says_yes(p, p.uses_gpu)))


def _first_taker(
    kernel: inward.Kernel,
    able: list[inward.Profile],
    model: inward.Model,
    params: Mapping[str, Any],
) -> inward.Profile:
    refusals: list[inward.InwardError] = []
    for profile in (p for p in able if _says_yes(p, p.accepts, model)):
        if not (refusal := _refusal_of(Recipe(profile, model, params))):
            return profile
        refusals.append(refusal)
    if refusals:
        raise _combined(kernel, refusals)
    if model.format in ("safetensors", "gguf"):
        raise internalize.ProfileError(
            f"No installed profile runs {model.name}, a {model.format} model.",
            recovery=f"Install one: {extra_command('llamacpp')}",
            code="E_NO_RUNTIME",
        )
    internalize.model_for(kernel, able[0], model)  # its refusal is the one to show
    return able[0]


def _with_defaults(recipe: Recipe, defaults: Mapping[str, Any]) -> Recipe:
    """The default model's parameters are left out for a profile that does not know them."""
    merged = evolve(recipe, params={**defaults, **recipe.params})
    checks_them = recipe.profile.bind or recipe.profile.for_answering
    return merged if defaults and checks_them and not _refusal_of(merged) else recipe


def _refusal_of(recipe: Recipe) -> inward.InwardError | None:
    profile = recipe.profile
    try:
        with internalize.blaming(f"profile {profile.name}"):
            building, _ = internalize.split_params(profile, recipe.params)
            if profile.bind:
                profile.bind(recipe.model, deepcopy(building))
    except inward.InwardError as error:
        if error.code not in _DECLINING:
            raise
        return error
    return None


def _combined(kernel: inward.Kernel, refusals: list[inward.InwardError]) -> inward.InwardError:
    """The first refusal, with the reasons of all."""
    first = refusals[0]
    first.message = "\n".join(dict.fromkeys(refusal.message for refusal in refusals))
    first.args = (first.message,)
    has_torch = any(plugin.name == "transformers" for plugin in kernel.plugins)
    if first.code == "E_UNSUPPORTED_MODEL" and not has_torch:
        first.recovery += f" The profile kv runs more kinds: {extra_command('transformers')}"
    return first


def check_runtime(kernel: inward.Kernel, profile: inward.Profile) -> None:
    """Refuse a profile that has no runtime."""
    if profile.load is None:
        about = f" ({profile.description})" if profile.description else ""
        raise internalize.ProfileError(
            f"The profile {profile.name}{about} has no runtime, so nothing can answer from it.",
            recovery=_alternatives(kernel),
            code="E_NO_RUNTIME",
        )


def health(context: inward.Context) -> inward.Health:
    """Whether anything can answer, and whether the `[ask]` table names something that can."""
    kernel = context.kernel
    if named := kernel.settings("ask", Settings).profile:
        check_runtime(kernel, internalize.find_profile(kernel, named))
    askable = [p.name for p in kernel.declared(inward.Profile) if p.load]
    if named or set(askable) - {ENDPOINT}:  # that one has no model unless it is given one
        return inward.Health("ok", ", ".join(askable))
    missing = _no_runtime(kernel)
    return inward.Health("warning", missing.message, recovery=missing.recovery)


def _no_runtime(kernel: inward.Kernel) -> internalize.ProfileError:
    return internalize.ProfileError(
        "No installed profile runs a model.", recovery=_alternatives(kernel), code="E_NO_RUNTIME"
    )


def _says_yes(
    profile: inward.Profile, question: Callable[..., bool] | None, *arguments: object
) -> bool:
    try:
        with internalize.blaming(f"profile {profile.name}"):
            return bool(question and question(*arguments))
    except inward.InwardError:  # one broken profile must not stand in the way of the next
        return False


def _alternatives(kernel: inward.Kernel) -> str:
    askable = [profile for profile in kernel.declared(inward.Profile) if profile.load]
    names = [profile.name for profile in askable if profile.name != ENDPOINT]
    advice = [f"Use --profile {' or '.join(names)}."] if names else []
    if not any(profile.accepts for profile in askable):
        if idle := [p for p in kernel.plugins if p.name in _ENGINES]:
            advice.append(f"The plugin {idle[0].name} is {idle[0].state}; see `inward plugins`.")
        else:
            advice.append(f"To run a model, install: {extra_command('llamacpp')}")
        if len(askable) > len(names):
            advice.insert(0, "For Ollama or another server, see `inward plugins show endpoint`.")
    return " ".join(advice)
