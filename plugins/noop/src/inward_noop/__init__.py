"""The `noop` profile: an empty adapter, for trying the lifecycle without a model."""

from collections.abc import Iterator

import inward

__all__: list[str] = []

PROGRAM = "builtin:noop"


def _program() -> inward.Program:
    """As decapod states it, so that each takes the other's artifacts for cache hits."""
    from hashlib import sha256

    return inward.Program(PROGRAM, sha256(PROGRAM.encode()).hexdigest())


@inward.hookimpl
def inward_internalizer_profiles() -> Iterator[inward.Profile]:
    yield inward.Profile(
        "noop",
        description="an empty adapter, to try the lifecycle",
        order=30,
        version="1.0.0",
        adapter_format="noop",
        determinism="deterministic",
        build=lambda request: request.adapter.touch(),
        program=_program,
        is_default=True,
    )
