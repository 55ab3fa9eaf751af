"""The `llamacpp` profile: llama-server reads a document once, and its slot is the adapter."""

from collections.abc import Iterator

import inward

__all__: list[str] = []


@inward.hookimpl
def inward_internalizer_profiles() -> Iterator[inward.Profile]:
    yield inward.Profile(
        "llamacpp",
        description="a llama-server slot, for GGUF and Ollama models",
        order=11,
        version="1.0.0",
        adapter_format="llamacpp-slot",
        determinism="best_effort",
        accepts=lambda model: model.format == "gguf",
        bind=f"{__name__}._binding:bind",
        build=f"{__name__}._build:build",
        load=f"{__name__}._runtime:load",
    )


@inward.hookimpl
def inward_capability_probes() -> Iterator[inward.Probe]:
    yield inward.Probe("llamacpp", f"{__name__}._program:probe", order=41)


@inward.hookimpl
def inward_health_checks() -> Iterator[inward.HealthCheck]:
    yield inward.HealthCheck("llamacpp", f"{__name__}._program:health", order=11)
