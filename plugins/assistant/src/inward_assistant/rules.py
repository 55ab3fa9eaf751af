"""A session's rules, written once for every engine. They are pure: no clock, file or network."""

from typing import Literal, Self, TypeAlias

from attrs import evolve, frozen

import inward

__all__ = ["CONTRACT", "Disposition", "Exchange", "Phase", "RoundResult", "Session"]

CONTRACT = {
    "objective_input": "objective",
    "repo_path_input": "repo_path",
    "continue_signal": "assistant_continue",
    "message_field": "message",
    "end_field": "end",
    "status_query": "assistant_status",
}
"""The names that every version must have, and that a client learns from the descriptor."""

MAX_MESSAGE_CHARACTERS = 20_000
MAX_PENDING = 16
_MAX_NOTICE_CHARACTERS = 2_000
_MAX_HISTORY_CHARACTERS = 100_000  # whatever the window, the state must fit an engine's payload

Phase: TypeAlias = Literal["provisioning", "working", "awaiting_operator", "settled"]
Disposition: TypeAlias = Literal["ended", "round_cap", "failed"]


@frozen(kw_only=True)
class Exchange:
    """One round, with what the runtime did for it. `node` names the worker that answered."""

    round: int
    message: str
    reply: str
    sources: tuple[str, ...] = ()
    tokens_reused: int = 0
    tokens_computed: int = 0
    node: str | None = None


@frozen(kw_only=True)
class RoundResult:
    """What a round came to. `forgotten` is how many of the oldest rounds no longer fit.

    Without an `exchange`, the message can never be answered, and `notice` says why.
    """

    exchange: Exchange | None = None
    forgotten: int = 0
    notice: str | None = None


@frozen(kw_only=True)
class Session:
    """A session's whole state. `notice` is for the operator, and lasts until their next signal.

    `history` has the rounds that still fit the window, and `pending` the unanswered messages.
    Without a `profile`, `preferred_profile` is tried first: it was the default at the start.
    """

    schema_version: int = 1
    id: str
    content_hash: str
    workspace_path: str
    model: str
    profile: str | None
    preferred_profile: str | None = "kv"  # for a session of release 0.1.0, which has no such key
    briefing: str
    max_rounds: int
    max_reply_tokens: int
    phase: Phase = "provisioning"
    round: int = 0
    signals_received: int = 0
    pending: tuple[str, ...] = ()
    is_ending: bool = False
    history: tuple[Exchange, ...] = ()
    last_reply: str | None = None
    notice: str | None = None
    disposition: Disposition | None = None

    @property
    def status(self) -> dict[str, object]:
        """The answer to the status query."""
        return {"phase": self.phase, "round": self.round}

    @property
    def node(self) -> str | None:
        """The worker of the last round."""
        return self.history[-1].node if self.history else None

    @property
    def result(self) -> dict[str, object] | None:
        """What a settled session came to."""
        if not self.disposition:
            return None
        return {
            "disposition": self.disposition,
            "rounds": self.round,
            "last_reply": self.last_reply,
            "workspace_path": self.workspace_path,
        }

    def check_open(self) -> None:
        """Refuse a signal that would never be acted on."""
        if self.disposition or self.is_ending:
            raise inward.InwardError(
                f"The session {self.id} {'is settled' if self.disposition else 'was told to end'}.",
                recovery="Start another.",
                code="E_SESSION_SETTLED",
            )

    def signalled(self, *, message: str = "", end: bool = False) -> Self:
        """Queue a message, or the end. Messages from before the end are still answered."""
        session = evolve(self, signals_received=self.signals_received + 1)
        if self.disposition or self.is_ending:
            return session
        if end:
            session = evolve(session, is_ending=True)
        elif message.strip():
            session = evolve(session, pending=(*self.pending, message))
        if self.phase != "awaiting_operator":
            return session
        # A message that is pending here has failed before. The end does not wait for it.
        return session._settled("ended") if end else evolve(session, notice=None)._advanced()

    def provisioned(self, *, notice: str | None = None) -> Self:
        """Take the result of making the collection."""
        return self._telling(notice)._advanced()

    def answered(self, result: RoundResult) -> Self:
        """Take the result of the first pending message."""
        session = evolve(self, pending=self.pending[1:])._telling(result.notice)
        if not (exchange := result.exchange):
            return session._advanced()
        whole = (*self.history, exchange)
        kept = whole[min(result.forgotten, len(self.history)) :]
        while kept[1:] and sum(len(e.message + e.reply) for e in kept) > _MAX_HISTORY_CHARACTERS:
            kept = kept[1:]
        if len(kept) < len(whole):
            notice = f"The window is full, so the rounds before {kept[0].round} are forgotten."
            session = session._telling(notice)
        return evolve(
            session, round=self.round + 1, history=kept, last_reply=exchange.reply
        )._advanced()

    def failed(self, reason: str) -> Self:
        """A round that failed keeps its message, and the next signal tries it again."""
        if self.phase == "provisioning" or self.is_ending:
            return evolve(self, notice=reason)._settled("failed")
        return evolve(self, phase="awaiting_operator", notice=f"{reason} Continue to try again.")

    def _telling(self, notice: str | None) -> Self:
        """An earlier notice stays, since the operator may not have looked between two rounds."""
        if not notice or notice in (self.notice or ""):
            return self
        return evolve(
            self, notice=f"{self.notice or ''} {notice}".strip()[-_MAX_NOTICE_CHARACTERS:]
        )

    def _advanced(self) -> Self:
        if self.round >= self.max_rounds:
            return self._settled("round_cap")
        if self.pending:
            return evolve(self, phase="working")
        return self._settled("ended") if self.is_ending else evolve(self, phase="awaiting_operator")

    def _settled(self, disposition: Disposition) -> Self:
        return evolve(self, phase="settled", disposition=disposition)
