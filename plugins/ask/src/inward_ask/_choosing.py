"""Settles which profile and model a question is put to."""

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from typing import Any

from attrs import frozen

import inward
from inward import internalize
from inward.cli import extra_command

_EXTRAS = {"safetensors": "transformers", "gguf": "llamacpp"}


@frozen
class Settings:
    """The `[ask]` table: defaults for `--model` and `--profile`."""

    model: str | None = None
    profile: str | None = None


@frozen
class Recipe:
    """How a document is to be read."""

    profile: inward.Profile
    model: inward.Model
    params: Mapping[str, Any]

    def create(
        self, kernel: inward.Kernel, document: internalize.Document, progress: inward.Progress
    ) -> internalize.CreateResult:
        """Create or reuse the document's artifact."""
        return internalize.create(
            kernel,
            document,
            model=self.model,
            profile=self.profile.name,
            params=self.params,
            progress=progress,
        )


def choose(
    kernel: inward.Kernel,
    *,
    profile: str | None = None,
    model: str | None = None,
    params: Mapping[str, Any] | None = None,
    progress: inward.Progress = inward.no_progress,
) -> Recipe:
    """Settle what was left open, by the config and the installed profiles."""
    return Recipe(*_profile_and_model(kernel, profile, model, progress), params or {})


def _profile_and_model(
    kernel: inward.Kernel, profile: str | None, model: str | None, progress: inward.Progress
) -> tuple[inward.Profile, inward.Model]:
    """The named profile, or else the first that can answer and accepts the model."""
    settings = kernel.settings("ask", Settings)
    model = model or settings.model
    if profile := profile or settings.profile:
        named = internalize.find_profile(kernel, profile)
        loader_of(kernel, named)
        # A profile that needs no model still has to put a name in the manifest.
        name = model or named.default_model or (None if named.accepts or named.bind else "none")
        return named, internalize.model_for(kernel, named, name, progress=progress)

    candidates = [p for p in kernel.declared(inward.Profile) if p.load and p.accepts]
    if not model:
        if not candidates:
            raise _no_runtime(kernel)
        first = next((p for p in candidates if p.default_model), candidates[0])
        return first, internalize.model_for(kernel, first, None, progress=progress)
    resolved = internalize.resolve_model(kernel, model, progress=progress)
    chosen = next((p for p in candidates if _accepts(p, resolved)), None)
    if not chosen and (extra := _EXTRAS.get(str(resolved.format))):
        raise internalize.ProfileError(
            f"No installed profile runs {resolved.name}, a {resolved.format} model.",
            recovery=f"Install one: {extra_command(extra)}",
            code="E_NO_RUNTIME",
        )
    if not candidates:
        raise _no_runtime(kernel)
    chosen = chosen or candidates[0]  # whose refusal is then the one to show
    return chosen, internalize.model_for(kernel, chosen, resolved)


def loader_of(
    kernel: inward.Kernel, profile: inward.Profile
) -> Callable[[inward.Model], AbstractContextManager[internalize.Runtime]]:
    """The profile's `load`. One without a runtime is refused."""
    if profile.load is None:
        about = f" ({profile.description})" if profile.description else ""
        raise internalize.ProfileError(
            f"The profile {profile.name}{about} has no runtime, so nothing can answer from it.",
            recovery=_alternatives(kernel),
            code="E_NO_RUNTIME",
        )
    return profile.load


def health(context: inward.Context) -> inward.Health:
    """Whether anything can answer, and whether the `[ask]` table names something that can."""
    kernel = context.kernel
    if named := kernel.settings("ask", Settings).profile:
        loader_of(kernel, internalize.find_profile(kernel, named))
    if askable := [p.name for p in kernel.declared(inward.Profile) if p.load]:
        return inward.Health("ok", ", ".join(askable))
    missing = _no_runtime(kernel)
    return inward.Health("warning", missing.message, recovery=missing.recovery)


def _no_runtime(kernel: inward.Kernel) -> internalize.ProfileError:
    return internalize.ProfileError(
        "No installed profile runs a model.", recovery=_alternatives(kernel), code="E_NO_RUNTIME"
    )


def _accepts(profile: inward.Profile, model: inward.Model) -> bool:
    try:
        with internalize.blaming(f"profile {profile.name}"):
            return bool(profile.accepts and profile.accepts(model))
    except inward.InwardError:  # one broken profile must not stand in the way of the next
        return False


def _alternatives(kernel: inward.Kernel) -> str:
    askable = [profile for profile in kernel.declared(inward.Profile) if profile.load]
    advice = [f"Use --profile {' or '.join(p.name for p in askable)}."] if askable else []
    if not any(profile.accepts for profile in askable):
        if idle := [p for p in kernel.plugins if p.name in _EXTRAS.values()]:
            advice.append(f"The plugin {idle[0].name} is {idle[0].state}; see `inward plugins`.")
        else:
            advice.append(f"To run a model, install: {extra_command('transformers')}")
    return " ".join(advice)
