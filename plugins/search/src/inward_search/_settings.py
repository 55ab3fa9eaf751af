"""The `[search]` table."""

from attrs import frozen

import inward

DEFAULT_EMBEDDER = "intfloat/e5-small-v2"
MULTILINGUAL_EMBEDDER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"


@frozen(kw_only=True)
class Settings:
    """An empty name switches that model off. The multilingual ones take what the others cannot."""

    embedder: str = DEFAULT_EMBEDDER
    reranker: str = "cross-encoder/ms-marco-MiniLM-L6-v2"
    floor: float = -0.5
    multilingual_embedder: str = MULTILINGUAL_EMBEDDER
    multilingual_reranker: str = "cross-encoder/mmarco-mMiniLMv2-L12-H384-v1"
    multilingual_floor: float = -3.0
    reader: str = "deepset/tinyroberta-squad2"


def settings_of(context: inward.Context) -> Settings:
    return context.kernel.settings("search", Settings)
