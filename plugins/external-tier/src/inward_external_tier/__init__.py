"""Tells external drives from internal storage, and advertises the space on each."""

from collections.abc import Iterator

import inward

__all__: list[str] = []


@inward.hookimpl
def inward_tier_resolvers() -> Iterator[inward.TierResolver]:
    yield inward.TierResolver("external-drives", f"{__name__}._drives:mount_point", order=10)


@inward.hookimpl
def inward_capability_probes() -> Iterator[inward.Probe]:
    # Apart, so that a drive that hangs does not cost the internal tier its reading.
    yield inward.Probe("internal-storage", f"{__name__}._probes:internal", order=20)
    yield inward.Probe("external-storage", f"{__name__}._probes:external", order=21)
