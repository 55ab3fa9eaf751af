"""Profiles that run an external program, declared by JSON files in the home."""

from collections.abc import Iterator

import inward

__all__: list[str] = []


@inward.hookimpl
def inward_internalizer_profiles(context: inward.Context) -> Iterator[inward.Profile]:
    from inward_exec_profiles._profiles import profiles

    return profiles(context)


@inward.hookimpl
def inward_health_checks() -> Iterator[inward.HealthCheck]:
    yield inward.HealthCheck("exec-profiles", f"{__name__}._profiles:check", order=20)
