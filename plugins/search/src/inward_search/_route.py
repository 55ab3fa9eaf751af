"""`/v1/embeddings` on `inward serve`, from the search's own embedder."""

from __future__ import annotations

from base64 import b64encode
from typing import TYPE_CHECKING, Any, Literal

from attrs import frozen
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request

import inward
from inward.internalize import ContextLengthError
from inward_search._encoder import Floats, load, on_every_core
from inward_search._habits import habits_of
from inward_search._settings import settings_of

if TYPE_CHECKING:
    from inward_serve import Server

MAX_TEXTS = 2048


@frozen(kw_only=True)
class _Asked:
    """Any `model` means the one embedder, whose true name is in the reply."""

    input: Any
    encoding_format: Literal["float", "base64"] = "float"
    dimensions: int | None = None
    input_type: Literal["query", "document"] = "query"


async def embeddings(request: Request, server: Server) -> object:
    return await run_in_threadpool(
        _embedded, server.kernel, await server.read_body(request, _Asked)
    )


def _embedded(kernel: inward.Kernel, asked: _Asked) -> object:
    texts, name = _texts(asked.input), settings_of(kernel.context()).embedder
    encoder = load(kernel, name, inward.no_progress, task="embed")
    habits = habits_of(encoder.model, name)
    prefix = habits.query_prefix if asked.input_type == "query" else habits.text_prefix
    tokens = [encoder.tokens_of(prefix + text, None) for text in texts]
    for index, each in enumerate(tokens):
        if each.overflowing:
            raise ContextLengthError(
                f"Text {index} has more than the {len(each)} tokens that {name} is given.",
                recovery="Send it in pieces.",
            )
    vectors = [habits.vector_of(states) for states in on_every_core(encoder.run_on, tokens)]
    if asked.dimensions not in (None, size := len(vectors[0])):
        raise inward.UsageError(f"{name} has {size} dimensions.", recovery="Leave that key out.")
    data = [
        {"object": "embedding", "index": index, "embedding": _spelled(v, asked.encoding_format)}
        for index, v in enumerate(vectors)
    ]
    usage = dict.fromkeys(("prompt_tokens", "total_tokens"), sum(map(len, tokens)))
    return {"object": "list", "model": name, "data": data, "usage": usage}


def _texts(given: object) -> list[str]:
    texts: list[Any] = given if isinstance(given, list) else [given]
    if not 0 < len(texts) <= MAX_TEXTS or not all(isinstance(t, str) and t for t in texts):
        raise inward.UsageError(
            f"input takes 1 to {MAX_TEXTS:,} texts that are not empty.",
            recovery="Send no token ids; in LangChain, set check_embedding_ctx_length=False.",
        )
    return texts


def _spelled(vector: Floats, encoding: str) -> object:
    if encoding == "base64":
        return b64encode(vector.astype("<f4").tobytes()).decode()
    return vector.tolist()
