"""An answer as a stream: pieces of text, and then one `Ending`."""

from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from typing import Protocol, TypeAlias, cast

from attrs import evolve, frozen

from inward.internalize import Completion, Message, Options
from inward.runs import Call
from inward_ask.collections import Source


@frozen(kw_only=True)
class Ending(Completion):
    """A completion, with the model's window and the wait for the first token after mounting.

    `sources` are what the answer draws on. If no answer is `found` in a `collection`, they are the
    nearest passages. `artifact_id` is `None` if no model ran. `answered_by` names the server that
    generated it, if one did.
    """

    window: int | None
    seconds_from_mount: float
    sources: tuple[Source, ...] = ()
    artifact_id: str | None = None
    cache_hit: bool = False
    collection: str | None = None
    answered_by: str | None = None
    found: bool = True
    fetched: bool = False

    def counted_in(self, call: Call) -> Call:
        """A run's call with this generation's counts of tokens, if a model ran."""
        if not self.artifact_id:
            return call
        return evolve(
            call,
            prompt_tokens=self.tokens_reused + self.tokens_computed,
            cached_tokens=self.tokens_reused,
            output_tokens=self.tokens_generated,
        )


Pieces: TypeAlias = Generator[str, None, Ending]

UNANSWERED = Ending(
    stop_reason="stop",
    tokens_reused=0,
    tokens_computed=0,
    tokens_generated=0,
    window=None,
    seconds_from_mount=0.0,
)


class Generate(Protocol):
    """Answers from an artifact that `session` has leased. `model` is another name for its model."""

    def __call__(
        self,
        artifact_id: str,
        messages: Sequence[Message],
        options: Options,
        *,
        session: str,
        model: str | None = None,
    ) -> Generator[str | Ending, None, None]: ...


def recording(stream: Pieces, pieces: list[str]) -> Pieces:
    """The same stream, whose text is also added to `pieces`."""
    with closing(stream):
        while True:
            try:
                pieces.append(next(stream))
            except StopIteration as end:
                return cast("Ending", end.value)
            yield pieces[-1]


def gather(
    stream: Generator[str | Ending, None, None],
    *,
    on_text: Callable[[str], object] = lambda _text: None,
) -> tuple[str, Ending]:
    """The whole text of a generation, and how it ended."""
    pieces: list[str] = []
    with closing(stream):
        while isinstance(item := next(stream), str):
            pieces.append(item)
            on_text(item)
    return "".join(pieces), item
