"""An answer as a stream: pieces of text, and then one `Ending`."""

import time
from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from typing import Protocol

from attrs import asdict, evolve, frozen

from inward.internalize import Completion, Message, Mount, Options
from inward_ask._stopping import StopFilter
from inward_ask._thoughts import UNFINISHED, ThoughtFilter
from inward_ask.collections import Source


@frozen(kw_only=True)
class Ending(Completion):
    """A completion, with the model's window and the wait for the first token after mounting.

    An answer from a collection also has the `sources` of its part.
    """

    window: int | None
    seconds_from_mount: float
    sources: tuple[Source, ...] = ()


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


def gather(
    stream: Generator[str | Ending, None, None], *, on_text: Callable[[str], object] = len
) -> tuple[str, Ending]:
    """The whole text of a generation, and how it ended."""
    pieces: list[str] = []
    with closing(stream):
        while isinstance(item := next(stream), str):
            pieces.append(item)
            on_text(item)
    return "".join(pieces), item


def follow(
    mount: Mount, messages: Sequence[Message], options: Options, window: int | None
) -> Generator[str | Ending, None, None]:
    """Hold a runtime to the protocol. After a stop sequence it is drained, for its true counts."""
    cut, started, waited = StopFilter(options.stop), time.perf_counter(), None
    thoughts = ThoughtFilter()
    asked = evolve(options, should_stop=lambda: cut.has_stopped or options.should_stop())
    with closing(mount.generate(messages, asked)) as stream:
        for item in stream:
            waited = waited or time.perf_counter() - started
            if isinstance(item, Completion):
                yield from filter(None, [cut.feed(thoughts.flush()) + cut.held])
                counts = asdict(item, recurse=False)
                if cut.has_stopped:
                    counts["stop_reason"] = "stop"
                if thoughts.is_thinking:
                    counts["warnings"] = (*item.warnings, UNFINISHED)
                yield Ending(**counts, window=window, seconds_from_mount=round(waited, 4))
                return
            if not isinstance(item, str):
                raise TypeError(f"its runtime yielded a {type(item).__name__}, not text")
            yield from filter(None, [cut.feed(thoughts.feed(item))])
    raise TypeError("its runtime ended without a Completion")
