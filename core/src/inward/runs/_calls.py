"""A run's calls to models and tools."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from attrs import evolve, field, frozen
from attrs.validators import ge, in_, instance_of, le, optional

from inward._support.text import one_line
from inward._values import OMIT, OMIT_IF_EMPTY
from inward.runs._database import reading, select
from inward.runs._usage import MAX_TOKENS

if TYPE_CHECKING:
    from sqlite3 import Connection

MAX_CALLS = 1_000_000  # of one run; the oldest go
MAX_NAME_CHARACTERS = 500
MAX_TEXT_CHARACTERS = 20_000
MAX_SECONDS = 365 * 86_400

_COUNTS = "prompt_tokens", "cached_tokens", "output_tokens"
_COLUMNS = "kind", "name", *_COUNTS, "seconds", "error", "prompt", "answer"


def _line(text: str | None) -> str | None:
    return one_line(text[:MAX_NAME_CHARACTERS])[:MAX_NAME_CHARACTERS] if text else None


def _excerpt(text: str | None) -> str | None:
    """Its start and its end, since the newest message of a long prompt comes last."""
    if text and len(text) > MAX_TEXT_CHARACTERS:
        half = MAX_TEXT_CHARACTERS // 2 - 1
        text = f"{text[:half]}…{text[-half:]}"
    return text.encode(errors="replace").decode() if text else None


def _count() -> Any:
    is_count = optional([instance_of(int), ge(0), le(MAX_TOKENS)])
    return field(default=None, validator=is_count, metadata=OMIT_IF_EMPTY)


@frozen(kw_only=True)
class Call:
    """One call to a model or a tool, which began `at`. What is unknown is `None`.

    `prompt_tokens` is the whole prompt, with the `cached_tokens` among them. `prompt` and `answer`
    are kept only by a run that keeps text. A call that came as a span has that `span`'s id, and
    those of the calls that it `contains` directly, as a tool does that runs another agent.

    The rest is for observers, and is not stored. By its `origin` the host `reported` the call, it
    was `traced` elsewhere already, or this process `served` it, to a client with a `traceparent`.
    """

    at: datetime = field(validator=instance_of(datetime))
    kind: Literal["model", "tool"] = field(default="model", validator=in_(("model", "tool")))
    name: str | None = field(default=None, converter=_line, metadata=OMIT_IF_EMPTY)
    prompt_tokens: int | None = _count()
    cached_tokens: int | None = _count()
    output_tokens: int | None = _count()
    seconds: float | None = field(
        default=None, validator=optional([ge(0), le(MAX_SECONDS)]), metadata=OMIT_IF_EMPTY
    )
    error: str | None = field(default=None, converter=_line, metadata=OMIT_IF_EMPTY)
    prompt: str | None = field(default=None, converter=_excerpt, metadata=OMIT_IF_EMPTY)
    answer: str | None = field(default=None, converter=_excerpt, metadata=OMIT_IF_EMPTY)
    span: str | None = field(default=None, converter=_line, metadata=OMIT_IF_EMPTY)
    contains: tuple[str, ...] | None = field(default=None, metadata=OMIT_IF_EMPTY)
    at_ms: int = field(default=0, eq=False, repr=False)
    """`at` as milliseconds since 1970, since JSON cuts that to the second. It sets itself."""
    traceparent: str | None = field(default=None, metadata=OMIT, eq=False)
    origin: Literal["reported", "traced", "served"] = field(
        default="reported", metadata=OMIT, eq=False
    )

    def __attrs_post_init__(self) -> None:
        object.__setattr__(self, "at_ms", round(self.at.timestamp() * 1000))

    @property
    def ended_at(self) -> datetime:
        """When it ended, or if its length is unknown, when it began."""
        return self.at + timedelta(seconds=self.seconds or 0)


def without_text(call: Call) -> Call:
    return evolve(call, prompt=None, answer=None) if call.prompt or call.answer else call


def store_calls(
    run_id: str, calls: Sequence[Call], window: int | None, database: Connection
) -> None:
    """Add calls to a run, whose context then follows the call that began last."""
    run = {"id": run_id, "window": window}
    query = "SELECT coalesce(max(number), 0) FROM calls WHERE run_id = :id"
    [last] = database.execute(query, run).fetchone()
    database.executemany(
        f"INSERT INTO calls VALUES (?, ?, ?, ?, ?{', ?' * len(_COLUMNS)})",  # noqa: S608
        ((run_id, number, *_row_of(call)) for number, call in enumerate(calls, start=last + 1)),
    )
    if (excess := last + len(calls) - MAX_CALLS) > 0:
        database.execute("DELETE FROM calls WHERE run_id = ? AND number <= ?", (run_id, excess))
    if window:
        database.execute(
            "UPDATE runs SET ctx_limit = coalesce(ctx_limit, :window) WHERE id = :id", run
        )
    if prompts := [call.prompt_tokens for call in calls if call.prompt_tokens is not None]:
        database.execute(
            "UPDATE runs SET peak_prompt_tokens = max(peak_prompt_tokens, :peak), prompt_tokens = ("
            " SELECT prompt_tokens FROM calls WHERE run_id = :id AND prompt_tokens NOT NULL"
            " ORDER BY at DESC, number DESC LIMIT 1"
            ") WHERE id = :id",
            run | {"peak": max(prompts)},
        )


def read_calls(home: Path, run_id: str, *, latest: int = MAX_CALLS) -> list[Call]:
    """A run's calls in the order in which they began."""
    query = "SELECT * FROM calls WHERE run_id = ? ORDER BY at DESC, number DESC LIMIT ?"
    with reading(f"the calls of {run_id}"):
        rows = select(home, query, run_id, latest, since_version=2)
        return [_call_in(dict(row)) for row in reversed(rows)]


def nested(calls: Sequence[Call]) -> list[tuple[int, Call]]:
    """Each call with its depth, and after it those that it contains."""
    by_span = {call.span: call for call in calls if call.span}
    inner = {span for call in calls for span in call.contains or ()}
    waiting = [(0, call) for call in reversed(calls) if call.span not in inner]
    found = []
    while waiting:
        depth, call = waiting.pop()
        found.append((depth, call))
        own = [by_span.pop(span) for span in call.contains or () if span in by_span]
        waiting += ((depth + 1, each) for each in sorted(own, key=lambda c: c.at, reverse=True))
    return found


def _row_of(call: Call) -> tuple[object, ...]:
    contains = " ".join(call.contains or ()) or None
    return call.at.timestamp(), *(getattr(call, name) for name in _COLUMNS), call.span, contains


def _call_in(row: dict[str, Any]) -> Call:
    """A ledger of version 2 lacks the last columns."""
    return Call(
        at=datetime.fromtimestamp(row["at"], UTC),
        span=row.get("span"),
        contains=tuple((row.get("contains") or "").split()) or None,
        **{name: row[name] for name in _COLUMNS},
    )
