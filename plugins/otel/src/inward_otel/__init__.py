"""Takes a command's GenAI spans as its run's calls, and exports runs as spans."""

import os
from collections.abc import Iterator

import inward

__all__: list[str] = []


@inward.hookimpl
def inward_run_options() -> Iterator[inward.RunOption]:
    yield inward.RunOption(
        "otlp",
        f"{__name__}._listening:listening",
        description="record the command's OpenTelemetry GenAI spans as calls",
    )


@inward.hookimpl
def inward_observers(context: inward.Context) -> Iterator[inward.Observer]:
    variables = "OTEL_EXPORTER_OTLP_ENDPOINT", "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT"
    if "otel" in context.config or any(map(os.environ.get, variables)):
        yield inward.Observer(
            "otel", f"{__name__}._exporting:export", events="run", grace_seconds=3
        )


@inward.hookimpl
def inward_health_checks() -> Iterator[inward.HealthCheck]:
    yield inward.HealthCheck("otel", f"{__name__}._endpoint:health", order=17)
