"""The `[search]` table, and what is known of each family of embedding models."""

import re
from typing import Literal

from attrs import frozen

import inward

DEFAULT_EMBEDDER = "intfloat/e5-small-v2"


@frozen(kw_only=True)
class Settings:
    """An empty `embedder` or `reranker` switches that off."""

    embedder: str = DEFAULT_EMBEDDER
    reranker: str = "cross-encoder/ms-marco-MiniLM-L6-v2"
    floor: float = -0.5


def settings_of(context: inward.Context) -> Settings:
    return context.kernel.settings("search", Settings)


@frozen(kw_only=True)
class Habits:
    """How a model was trained to be used. Its own files do not say.

    `spread` is how far the similarity of a good match usually lies above that of a poor one.
    """

    query_prefix: str = ""
    text_prefix: str = ""
    pooling: Literal["mean", "first"] = "mean"
    spread: float = 0.2


def habits_of(name: str) -> Habits:
    words = re.split(r"[^a-z0-9]+", name.lower())
    if "e5" in words:
        return Habits(query_prefix="query: ", text_prefix="passage: ", spread=0.05)
    return Habits(pooling="first") if "bge" in words else Habits()
