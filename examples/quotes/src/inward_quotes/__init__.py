"""An internalizer without a model: it answers with the document's best-fitting sentence."""

from collections.abc import Iterator

import inward


@inward.hookimpl
def inward_internalizer_profiles() -> Iterator[inward.Profile]:
    yield inward.Profile(
        "quotes",
        description="answers with a sentence of the document",
        version="1.0.0",
        adapter_format="sentences-json",
        determinism="deterministic",
        build="inward_quotes.profile:build",
        load="inward_quotes.profile:load",
    )
