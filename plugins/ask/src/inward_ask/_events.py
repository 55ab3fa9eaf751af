"""An answer as a stream of events: pieces of `Text`, and then one `Ending`."""

from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from typing import TYPE_CHECKING, Literal, Protocol, TypeAlias, get_args

from attrs import evolve, field, frozen
from attrs.validators import deep_iterable, in_, instance_of, optional

import inward
from inward.internalize import Completion, Message, Options
from inward.storage import OMIT, OMIT_IF_EMPTY
from inward_ask._passages import Source

if TYPE_CHECKING:
    from inward.runs import Call

MODEL = "model"
"""The name of the last responder."""

_Outcome: TypeAlias = Literal["confirmed", "unchecked", "doubted", "replaced"]
Support: TypeAlias = Literal["confirmed", "unchecked", "doubtful"]


@frozen
class Text:
    """A piece of the answer. If it `starts_over`, the pieces before it no longer count.

    That happens only when a server dies in the middle, and the answer comes out otherwise here.
    """

    text: str
    starts_over: bool = field(default=False, kw_only=True)


@frozen
class Reply:
    """A whole answer, as a responder gives it and as a check sees it.

    Unless an answer is `found`, the `sources` are the nearest passages. `responder` is filled in
    with the name of whoever gave it, which is `model` for the model. `basis` is a sentence on how
    it came about, for the user.
    """

    text: str = field(validator=instance_of(str))
    sources: Sequence[Source] = field(
        default=(),
        validator=deep_iterable(instance_of(Source), instance_of((list, tuple))),
        kw_only=True,
    )
    found: bool = field(default=True, converter=bool, kw_only=True)
    responder: str = field(default="", kw_only=True)
    basis: str = field(default="", validator=instance_of(str), kw_only=True)


@frozen
class Verdict:
    """What a check makes of a reply. `reason` is a sentence for the user.

    One that says `replaced` has the new `reply`, and one that says `doubted` may name the `words`
    in doubt. `check` is filled in with the check's name.

    A check that reads by itself can give its `own` answer. If it confirms, the sources of that go
    first. If any check doubts, it stands in for the doubted answer.
    """

    outcome: _Outcome = field(validator=in_(get_args(_Outcome)))
    reason: str = field(validator=instance_of(str))
    reply: Reply | None = field(
        default=None, validator=optional(instance_of(Reply)), kw_only=True, metadata=OMIT
    )
    check: str = field(default="", kw_only=True)
    words: tuple[str, ...] = field(
        default=(),
        validator=deep_iterable(instance_of(str), instance_of(tuple)),
        kw_only=True,
        metadata=OMIT_IF_EMPTY,
    )
    own: Reply | None = field(
        default=None, validator=optional(instance_of(Reply)), kw_only=True, metadata=OMIT
    )


@frozen(kw_only=True)
class Ending(Completion):
    """A completion, with the model's window and the wait for the first token after mounting.

    `sources` are what the answer draws on. If no answer is `found` in a `collection`, they are the
    nearest passages. `artifact_id` is `None` if no model ran. `answered_by` names the server that
    answered, if one did. `verdicts` are those of the checks, and `run_id` names the question's own
    run, if it has one.

    `support` says how far the answer can be trusted, and `support_reason` why. If there is a
    `stand_in`, that is the answer in place of the model's `withdrawn` one. `file_warnings` are
    those of the `warnings` that tell how a file was read.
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
    profile: str = ""
    model: str = ""
    responder: str = MODEL
    verdicts: tuple[Verdict, ...] = ()
    run_id: str | None = None
    support: Support | None = None
    support_reason: str | None = None
    stand_in: str | None = None
    withdrawn: str | None = None
    file_warnings: tuple[str, ...] = ()

    def counted_in(self, call: "Call") -> "Call":
        """A run's call with this generation's counts of tokens, if a model ran."""
        if not self.artifact_id:
            return call
        return evolve(
            call,
            prompt_tokens=self.tokens_reused + self.tokens_computed,
            cached_tokens=self.tokens_reused,
            output_tokens=self.tokens_generated,
        )


Events: TypeAlias = Generator[Text | Ending, None, None]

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
    stream: Generator[Text | str | Ending, None, None],
    *,
    on_text: Callable[[str], object] = lambda _text: None,
) -> tuple[str, Ending]:
    """The whole text of an answer, and how it ended."""
    pieces: list[str] = []
    with closing(stream):
        while not isinstance(event := next(stream), Ending):
            piece = Text(event) if isinstance(event, str) else event
            if piece.starts_over:
                pieces.clear()
                on_text("\n\n")
            pieces.append(piece.text)
            on_text(piece.text)
    return event.stand_in or "".join(pieces), event


def as_strings(events: Events) -> Generator[str | Ending, None, None]:
    """The same stream with plain strings for its text, which cannot be taken back."""
    with closing(events):
        for event in events:
            if isinstance(event, Text) and event.starts_over:
                raise broken_off("the server stopped")
            yield event.text if isinstance(event, Text) else event


def with_warnings(events: Events, warnings: Sequence[str]) -> Events:
    """The same stream, whose ending has these first."""
    with closing(events):
        for event in events:
            if isinstance(event, Ending):
                yield evolve(event, warnings=(*warnings, *event.warnings))
            else:
                yield event


def broken_off(cause: object) -> inward.InwardError:
    return inward.InwardError(
        f"The answer broke off: {cause}.", recovery="Ask again.", code="E_SERVER"
    )
