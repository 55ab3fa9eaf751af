"""The `llamacpp` profile: llama.cpp reads a document once, and its slot is the adapter."""

from collections.abc import Iterator
from functools import partial

import inward
from inward_models import DEFAULT_MODEL, home_default

__all__: list[str] = []

# A new number reads every document again. It is due when an old adapter would answer otherwise.
_RECIPE = "llamacpp recipe 1"
_RELEASE_0_1_0 = (  # it hashed its code, which has either kind of line end
    "8cd528f072433025bd5e8ff551f004cfe7bc7bb7175c9d34ac0095b435f5fb11",
    "7e8c7d48b12ff502cb3a73abe5d6872611816075836eb3db1a1b1b15ba5e0578",
)
_KEPT = (
    f"This home keeps its default model, {DEFAULT_MODEL}, and what that has read. New homes get "
    "`quick`; to change over, run `inward models default quick`."
)


@inward.hookimpl
def inward_internalizer_profiles(context: inward.Context) -> Iterator[inward.Profile]:
    default = home_default(context.kernel)
    yield inward.Profile(
        "llamacpp",
        description="llama.cpp's state, for safetensors, GGUF and Ollama models",
        order=9,
        version="1.0.0",
        adapter_format="llamacpp-slot",
        determinism="best_effort",
        default_model=default,
        default_note=_KEPT if default == DEFAULT_MODEL else None,
        offer=f"{__name__}._engines._offer:offer",
        accepts=lambda model: model.format in ("gguf", "safetensors"),
        bind=partial(inward.deferred(f"{__name__}._binding:bind"), context.kernel),
        build=f"{__name__}._build:build",
        load=partial(inward.deferred(f"{__name__}._runtime:load"), context.kernel),
        program=partial(inward.Program.of_recipe, _RECIPE, earlier=_RELEASE_0_1_0),
    )


@inward.hookimpl
def inward_capability_probes() -> Iterator[inward.Probe]:
    yield inward.Probe("llamacpp", f"{__name__}._programs:probe", order=41)


@inward.hookimpl
def inward_sweepers() -> Iterator[inward.Sweeper]:
    yield inward.Sweeper("slots", f"{__name__}._server:sweep", order=10)
    yield inward.Sweeper("builds", f"{__name__}._engines._sweeping:sweep", order=10)


@inward.hookimpl
def inward_health_checks() -> Iterator[inward.HealthCheck]:
    yield inward.HealthCheck("llamacpp", f"{__name__}._programs:health", order=11)
    yield inward.HealthCheck(
        "xllamacpp", f"{__name__}._engines._features:health", order=11, thorough=True
    )


@inward.hookimpl
def inward_commands() -> Iterator[inward.Command]:
    module = f"{__name__}._engines._commands"
    about = "the builds of llama.cpp that run here, and their speed"
    yield inward.Command("engines", f"{module}:run", description=about, order=16, section="upkeep")
    yield from inward.subcommands("engines", module, {"build": "compile one for this machine"})
