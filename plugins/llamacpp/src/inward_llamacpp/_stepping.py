"""Generates token by token, so that penalties count the answer alone.

llama.cpp counts a fixed number of the latest tokens, and at first those are the prompt's.
"""

from collections.abc import Generator
from random import Random
from typing import Any

from inward_llamacpp._slots import Slot
from inward_llamacpp._tokenizers import Tokenizer

_MOST_PER_CHARACTER = 4


def stepwise(
    slot: Slot, tokenizer: Tokenizer, prompt: list[int], limit: int, sampling: dict[str, Any]
) -> Generator[dict[str, Any], None, None]:
    """The events that `Server.complete` would give."""
    answer, counts = list[int](), dict[str, Any]()
    seeds = Random(sampling.get("seed"))  # noqa: S311 - for sampling
    while True:
        settings = sampling | {"repeat_last_n": len(answer), "seed": seeds.getrandbits(31)}
        # The server gives out only whole characters, and one may take several tokens.
        for count in range(1, min(_MOST_PER_CHARACTER, limit - len(answer)) + 1):
            *pieces, end = slot.server.complete(
                slot.number, prompt + answer, n_predict=count, **settings
            )
            counts = counts or end["timings"]
            pieces = [piece for piece in pieces if "prompt_progress" not in piece]
            if pieces or end["stop_type"] != "limit":
                break
        text = "".join(piece["content"] for piece in pieces)
        answer += pieces[0]["tokens"] if pieces and count == 1 else tokenizer.encode(text)
        yield end | {"content": text, "timings": counts | {"predicted_n": len(answer)}}
        if end["stop_type"] != "limit" or not pieces or len(answer) >= limit:
            return
