"""`inward assistant chat`: a session, a worker and a prompt in one command."""

import time
from concurrent.futures import Future
from contextlib import suppress

import inward
from inward.cli import Invocation, Output, draw
from inward_ask import Ending, Screen
from inward_assistant._assistant import Assistant
from inward_assistant._commands import (
    assistant_of,
    install_or_fail,
    objective_of,
    start_session,
    working,
)
from inward_assistant._rounds import Rounds
from inward_assistant.rules import CONTRACT, Exchange, Session

_POLL_SECONDS = 0.05
_END = "/end"


def run(call: Invocation) -> int:
    args, output, assistant = call.args, call.output, assistant_of(call)
    if args.session and (args.repo or args.model or args.profile or args.input):
        raise inward.UsageError(
            "A session keeps the folder, model, profile and inputs that it began with.",
            recovery="Give --session alone, or start another.",
        )
    install_or_fail(assistant)
    output.note(
        f"{_END} ends the session. Ctrl-D, or Ctrl-C during an answer, leaves it for later.",
        style="dim",
    )
    screen, opening = Screen(call, {_END: "end the session for good"}), objective_of(args)
    if args.session:
        session = assistant.session(args.session)
        session.check_open()
    elif (opening := opening or _read_message(screen)) not in ("", _END):
        session, opening = start_session(assistant, args, opening), ""
    else:
        return 0
    follower = _Follower(screen, output, session, is_resumed=bool(args.session))
    rounds = Rounds(
        call.kernel, on_text=follower.write, on_ending=follower.keep, progress=screen.progress
    )
    with suppress(KeyboardInterrupt), working(assistant, rounds, only=session.id) as worker:
        while not (session := follower.follow(assistant, worker)).disposition:
            if not (message := opening or _read_message(screen)):
                break
            opening = ""
            fields = {CONTRACT["message_field"]: message, CONTRACT["end_field"]: message == _END}
            try:
                assistant.signal(session.id, CONTRACT["continue_signal"], fields)
            except inward.UsageError as error:
                output.note(error.message, style="yellow")
    if session.disposition:
        rounds_done = draw.counted(session.round, "round")
        output.note(f"The session is settled ({session.disposition}) after {rounds_done}.")
    else:
        engine = f" --engine {args.engine}" if args.engine else ""
        output.note(f"To resume: inward assistant chat --session {session.id}{engine}")
    return int(session.disposition == "failed")


def _read_message(screen: Screen) -> str:
    """Nothing, if the operator leaves."""
    command, message = screen.read() or ("", "")
    return command or message


class _Follower:
    """Only a reply from our own worker streams, and has its quotes and its support."""

    def __init__(
        self, screen: Screen, output: Output, session: Session, *, is_resumed: bool
    ) -> None:
        self._screen, self._output, self._id = screen, output, session.id
        self._shown, self._is_resumed = max(0, session.round - 1), is_resumed
        self._endings: dict[int, Ending] = {}
        self._may_stream = self._has_missed_text = False

    def write(self, session_id: str, text: str) -> None:
        if session_id != self._id:
            return
        self._has_missed_text = self._has_missed_text or not self._may_stream
        if not self._has_missed_text:  # or the reply would lack its start
            with suppress(BrokenPipeError):  # the main thread will notice it
                self._screen.write(text)

    def keep(self, session_id: str, number: int, ending: Ending) -> None:
        if session_id == self._id:
            self._endings[number] = ending
            self._may_stream = False  # a further round is shown whole, after this one

    def follow(self, assistant: Assistant, worker: Future[None]) -> Session:
        """Show what happens until the session awaits us or is settled."""
        with self._screen.waiting():
            self._screen.progress("Thinking")
            self._may_stream = True
            told = None
            while (session := assistant.session(self._id)).phase in ("provisioning", "working"):
                if session.notice and session.notice != told:
                    self._screen.progress(told := session.notice)
                if worker.done():
                    worker.result()
                time.sleep(_POLL_SECONDS)
        for exchange in session.history:
            if exchange.round > self._shown:
                self._show(exchange)
        if session.notice:
            self._output.note(session.notice, style="yellow")
        self._shown, self._is_resumed = session.round, False
        self._may_stream = self._has_missed_text = False
        return session

    def _show(self, exchange: Exchange) -> None:
        if self._is_resumed:  # its message was typed another day, or by another client
            self._output.note(f"> {exchange.message}", style="cyan")
        if ending := self._endings.pop(exchange.round, None):
            self._screen.show(exchange.message, exchange.reply, ending)
            return
        self._screen.show_text(exchange.reply)
        counts = f"{exchange.tokens_reused:,} tokens reused, {exchange.tokens_computed:,} computed"
        self._output.note(" · ".join([*exchange.sources, counts]), style="dim")
