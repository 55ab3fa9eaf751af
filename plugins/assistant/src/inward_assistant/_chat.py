"""`inward assistant chat`: a session, a worker and a prompt in one command."""

import re
import sys
import threading
import time
from concurrent.futures import Future
from contextlib import ExitStack, suppress

import inward
from inward.cli import Invocation, Output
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
_END, _LEAVE, _HELP = "/end", "/quit", "/help"
_COMMANDS = f"{_END} ends the session; {_LEAVE} or Ctrl-D leaves it for later; {_HELP} shows this."


def run(call: Invocation) -> int:
    args, output, assistant = call.args, call.output, assistant_of(call)
    if args.session and (args.repo or args.model or args.profile or args.input):
        raise inward.UsageError(
            "A session keeps the folder, model, profile and inputs that it began with.",
            recovery="Give --session alone, or start another.",
        )
    install_or_fail(assistant)
    output.note(_COMMANDS, style="dim")
    opening = objective_of(args)
    if args.session:
        session = assistant.session(args.session)
        session.check_open()
    elif opening := opening or _read_message(output):
        session, opening = start_session(assistant, args, opening), ""
    else:
        return 0
    screen = _Screen(output, session, is_resumed=bool(args.session))
    rounds = Rounds(call.kernel, on_text=screen.stream, progress=screen.progress)
    with suppress(KeyboardInterrupt), working(assistant, rounds, only=session.id) as worker:
        while not (session := screen.follow(assistant, worker)).disposition:
            if not (message := opening or _read_message(output, may_end=True)):
                break
            opening = ""
            fields = {CONTRACT["message_field"]: message, CONTRACT["end_field"]: message == _END}
            try:
                assistant.signal(session.id, CONTRACT["continue_signal"], fields)
            except inward.UsageError as error:
                output.note(error.message, style="yellow")
    if session.disposition:
        output.note(f"The session is settled ({session.disposition}) after {session.round} rounds.")
    else:
        engine = f" --engine {args.engine}" if args.engine else ""
        output.note(f"To resume: inward assistant chat --session {session.id}{engine}")
    return int(session.disposition == "failed")


def _read_message(output: Output, *, may_end: bool = False) -> str:
    """The next line that says something, or nothing if the operator leaves."""
    while True:
        if sys.stdin.isatty():
            output.console(stderr=True).print("\nyou> ", style="bold cyan", end="")
        line = sys.stdin.readline()
        if not line or line.strip() == _LEAVE or (line.strip() == _END and not may_end):
            return ""
        if (message := line.strip()) != _END and _is_command(message):
            unknown = "" if message == _HELP else f"There is no command {message}. "
            output.note(unknown + _COMMANDS)
        elif message:
            return message


def _is_command(message: str) -> bool:
    """A message may well start with a path, such as /etc/hosts."""
    return bool(re.fullmatch(r"/([A-Za-z]+|\?)", message))


class _Screen:
    """Shows replies as they stream from our own worker, and whole if another worker gave them."""

    def __init__(self, output: Output, session: Session, *, is_resumed: bool) -> None:
        self._output, self._id, self._shown = output, session.id, max(0, session.round - 1)
        self._streamed, self._is_resumed = "", is_resumed
        self._waiting, self._lock = ExitStack(), threading.Lock()
        self._report: inward.Progress = inward.no_progress

    def progress(
        self, label: str, done: int = 0, total: int | None = None, *, unit: str = ""
    ) -> None:
        with self._lock:
            self._report(label, done, total, unit=unit)

    def stream(self, session_id: str, text: str) -> None:
        if session_id == self._id:
            self._hide_progress()
            with self._lock, suppress(BrokenPipeError):  # the main thread will notice it
                self._streamed += text
                self._output.write_prose(text)

    def follow(self, assistant: Assistant, worker: Future[None]) -> Session:
        """Show what happens until the session awaits us or is settled."""
        with self._lock:
            if not self._streamed:
                self._report = self._waiting.enter_context(self._output.progress())
                self._report("Thinking")
        told = None
        try:
            while (session := assistant.session(self._id)).phase in ("provisioning", "working"):
                if session.notice and session.notice != told:
                    self.progress(told := session.notice)
                if worker.done():
                    worker.result()
                time.sleep(_POLL_SECONDS)
        finally:
            self._hide_progress()
        replies = [exchange for exchange in session.history if exchange.round > self._shown]
        is_shown = (
            "".join(exchange.reply for exchange in replies).endswith(self._streamed)
            and self._streamed
        )
        if self._streamed:
            self._output.write("\n")
        if not is_shown:
            self._show_whole(replies)
        for exchange in replies[-1:]:
            counts = (
                f"{exchange.tokens_reused:,} tokens reused, {exchange.tokens_computed:,} computed"
            )
            self._output.note("; ".join([*exchange.sources, counts]), style="dim")
        if session.notice:
            self._output.note(session.notice, style="yellow")
        self._shown, self._streamed, self._is_resumed = session.round, "", False
        return session

    def _show_whole(self, replies: list[Exchange]) -> None:
        for exchange in replies:
            if self._is_resumed:  # its message was typed another day, or by another client
                self._output.note(f"you> {exchange.message}", style="cyan")
            self._output.write_prose(exchange.reply)
            self._output.write("\n")

    def _hide_progress(self) -> None:
        with self._lock:
            self._report = inward.no_progress
            self._waiting.close()
