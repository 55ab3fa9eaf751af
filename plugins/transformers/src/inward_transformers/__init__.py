"""`kv` and `kv-compact`: a model reads a document once, and its key-value state is the adapter."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from importlib.metadata import PackageNotFoundError, version

from attrs import evolve

import inward
from inward_models import DEFAULT_MODEL

__all__ = ["DEFAULT_MODEL"]

# Release 0.1.0 was known by the hash of its code: with either kind of line end, and as it stood
# when the stored home was written.
_RELEASE_0_1_0 = (
    "d9bea7f66fd6b76ee6f2b8a07aa7b07eee26cfd6c6760b7eb7372d81e8fdea3f",
    "723986964893075b2aa837403a76cf8df4b93d53fc3fb9f51bbffbd3c2a58532",
    "e077a90501beccf4428ab02336796bc6c9d7fc3739d24d2b1172711ecbdc5217",
)


@inward.hookimpl
def inward_internalizer_profiles() -> Iterator[inward.Profile]:
    exact = inward.Profile(
        "kv",
        description="a model's exact key-value state",
        order=10,
        version="1.0.0",
        adapter_format="kv-safetensors",
        determinism="best_effort",  # rounding differs between processors and thread counts
        default_model=DEFAULT_MODEL,
        accepts=lambda model: model.format == "safetensors",
        bind=f"{__name__}._binding:bind",
        build=f"{__name__}._build:build",
        load=f"{__name__}._runtime:load",
        # A new number reads every document again. It is due when an old adapter answers otherwise.
        program=partial(inward.Program.of_recipe, "kv recipe 1", earlier=_RELEASE_0_1_0),
        uses_gpu=f"{__name__}._hardware:has_gpu",
    )
    yield exact
    yield evolve(
        exact,
        name="kv-compact",
        description="the part of that state that matters, at a few bits",
        order=11,
        adapter_format="kv-compact-safetensors",
        params={"keep": 0.22, "bits": 2.75},
        bind=f"{__name__}._binding:bind_compact",
        build=f"{__name__}._compact._profile:build",
        load=f"{__name__}._compact._profile:load",
        program=partial(inward.Program.of_recipe, "kv-compact recipe 1", earlier=_RELEASE_0_1_0),
    )


@inward.hookimpl
def inward_health_checks() -> Iterator[inward.HealthCheck]:
    yield inward.HealthCheck("transformers", _check_libraries, order=10)
    yield inward.HealthCheck("torch", _check_imports, order=10, thorough=True)


@inward.hookimpl
def inward_capability_probes() -> Iterator[inward.Probe]:
    yield inward.Probe("transformers", _probe, order=40)


def _versions() -> dict[str, str]:
    return {"version": version("transformers"), "torch": version("torch")}


def _probe(_context: inward.Context) -> Iterator[inward.Capability]:
    with suppress(PackageNotFoundError):
        attrs = {"formats": ["safetensors"], **_versions()}
        yield inward.Capability("runtime.infer.transformers", attrs=attrs)


def _check_libraries(_context: inward.Context) -> inward.Health:
    try:
        return inward.Health("ok", "{version} on torch {torch}".format(**_versions()))
    except PackageNotFoundError as error:
        recovery = "Install inward-transformers again."
        return inward.Health("error", f"{error.name} is missing.", recovery=recovery)


def _check_imports(_context: inward.Context) -> inward.Health:
    try:
        from inward_transformers._engine import best_device
        from inward_transformers._hardware import fastest_dtype
    except (ImportError, OSError) as error:
        recovery = "Install torch and inward-transformers again."
        return inward.Health("error", f"It cannot be imported: {error}", recovery=recovery)
    return inward.Health("ok", f"computes on {best_device()} in {fastest_dtype()}")
