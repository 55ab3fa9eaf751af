"""A question with all that it chose. It is plain data, so that it can travel to a server whole."""

import os
from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime
from typing import Any

from attrs import field, frozen

import inward
from inward.internalize import Message, Options

MAX_CHARACTERS = 1_000_000

Paths = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]


def as_paths(given: Paths) -> list[str | os.PathLike[str]]:
    """One path is not taken for its characters."""
    return [given] if isinstance(given, str | os.PathLike) else list(given)


def _as_names(given: Paths | None) -> tuple[str, ...]:
    return tuple(os.fspath(path) for path in as_paths(given or ()))


def _as_messages(given: str | Iterable[Message]) -> tuple[Message, ...]:
    return (Message("user", given),) if isinstance(given, str) else tuple(given)


def _as_params(given: Mapping[str, Any] | None) -> dict[str, Any]:
    return dict(given or {})


def _as_moment(given: datetime | str | None) -> datetime | None:
    """A string is spelled as on the command line. Raises `UsageError`."""
    if not isinstance(given, str):
        return given and given.astimezone(UTC)
    from argparse import ArgumentTypeError

    from inward.cli import moment

    try:
        return moment(given)
    except ArgumentTypeError as error:
        raise inward.UsageError(f"{error}.", recovery="Spell it in one of these ways.") from None


@frozen
class Caller:
    """Where a question was asked: in which folder, and inside which run, if any."""

    folder: str
    run_id: str | None


@frozen
class Request:
    """A conversation, or one question as a string, and what it is about.

    That is one of: files and folders as `sources`, a `collection`, or an `artifact_id`. `model`,
    `profile`, `params` and `encoding` are for this request alone; without a `profile`, the one to
    `prefer` is tried first. With `force`, the model answers even if nothing seems to. With
    `plain_question`, the question gets no quote from its own part, so that the next turn can go on
    from this turn's state. Of a collection, only the files count that fit one of the globs in
    `only`, if there are any, and were changed `since` that time. If it `is_aside`, the model gets
    nothing of the documents.

    The artifact is leased to `session` while it answers, unless it `is_leased` already. A request
    with a `caller` is recorded as a run of its own, which is then the session.
    """

    messages: tuple[Message, ...] = field(converter=_as_messages)
    sources: tuple[str, ...] = field(default=(), converter=_as_names, kw_only=True)
    collection: str | None = field(default=None, kw_only=True)
    artifact_id: str | None = field(default=None, kw_only=True)
    model: str | None = field(default=None, kw_only=True)
    profile: str | None = field(default=None, kw_only=True)
    params: dict[str, Any] = field(factory=dict, converter=_as_params, kw_only=True)
    prefer: str | None = field(default=None, kw_only=True)
    encoding: str | None = field(default=None, kw_only=True)
    only: tuple[str, ...] = field(default=(), converter=_as_names, kw_only=True)
    since: datetime | None = field(default=None, converter=_as_moment, kw_only=True)
    options: Options = field(factory=Options, kw_only=True)
    force: bool = field(default=False, kw_only=True)
    is_aside: bool = field(default=False, kw_only=True)
    plain_question: bool = field(default=False, kw_only=True)
    session: str | None = field(default=None, kw_only=True)
    is_leased: bool = field(default=False, kw_only=True)
    caller: Caller | None = field(default=None, kw_only=True)

    @property
    def wants_json(self) -> bool:
        """Then only the model answers, and nothing is added to what it writes."""
        return self.options.schema is not None

    @property
    def has_tool_result(self) -> bool:
        """Whether a tool has answered since the last question."""
        return [m.role for m in self.messages if m.role in ("user", "tool")][-1:] == ["tool"]

    @property
    def question(self) -> str:
        """The user's last message, or nothing."""
        return "".join(questions_in(self.messages)[-1:])


def check_question(question: str) -> None:
    is_text = not any("\ud800" <= character <= "\udfff" for character in question)
    if not question.strip() or not is_text or len(question) > MAX_CHARACTERS:
        raise inward.UsageError(
            "The question is empty, too long or not valid UTF-8.",
            recovery=f"Ask in 1 to {MAX_CHARACTERS:,} characters.",
        )


def check_length(messages: Sequence[Message]) -> None:
    if (length := sum(len(message.content) for message in messages)) > MAX_CHARACTERS:
        raise inward.UsageError(
            f"The question is too long: its messages have {length:,} characters.",
            recovery=f"Send up to {MAX_CHARACTERS:,}. Give a long text as a source.",
        )


def questions_in(messages: Sequence[Message]) -> list[str]:
    return [m.content.encode(errors="replace").decode() for m in messages if m.role == "user"]
