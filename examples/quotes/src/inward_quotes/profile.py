"""The adapter is the document's sentences with their words. A token is a word."""

import json
import math
import re
from collections import Counter
from collections.abc import Generator, Iterator, Sequence
from contextlib import contextmanager

import inward
from inward.internalize import Artifact, BuildRequest, Completion, Message, Options, Runtime


def words(text: str) -> list[str]:
    return re.findall(r"\w+", text.casefold())


def build(request: BuildRequest) -> None:
    sentences = (" ".join(s.split()) for s in re.split(r"(?<=[.!?])\s+|\n\s*\n", request.text))
    request.adapter.write_text(json.dumps([(s, words(s)) for s in sentences if s]))


@contextmanager
def load(model: inward.Model) -> Iterator[Runtime]:
    yield Quoter()


class Quoter:
    window = None

    def count_tokens(self, text: str) -> int:
        return len(words(text))

    @contextmanager
    def mount(self, artifact: Artifact) -> Iterator["Sentences"]:
        yield Sentences(artifact.adapter.read_bytes())


class Sentences:
    def __init__(self, adapter: bytes) -> None:
        self.size_bytes = len(adapter)
        self._sentences: list[tuple[str, list[str]]] = json.loads(adapter)
        self._spread = Counter(word for _, found in self._sentences for word in set(found))

    def generate(
        self, messages: Sequence[Message], options: Options
    ) -> Generator[str | Completion, None, None]:
        asked = words(messages[-1].content)
        best, found = max(self._sentences, key=lambda s: (self._fit(asked, s[1]), len(s[1])))
        answer = (best if self._fit(asked, found) else "The document does not say.").split()
        for index, word in enumerate(answer[: options.max_tokens]):
            yield f" {word}" if index else word
        yield Completion(
            stop_reason="length" if len(answer) > options.max_tokens else "stop",
            tokens_reused=sum(len(found) for _, found in self._sentences),
            tokens_computed=len(asked),
            tokens_generated=min(len(answer), options.max_tokens),
        )

    def _fit(self, asked: list[str], found: list[str]) -> float:
        """Rare words count for more."""
        shared = set(asked).intersection(found)
        return math.fsum(math.log(1 + len(self._sentences) / self._spread[w]) for w in shared)
