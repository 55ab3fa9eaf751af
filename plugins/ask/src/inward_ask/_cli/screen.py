"""Where a person asks and reads: `ask`, `chat` and the assistant's chat all draw here."""

from __future__ import annotations

import re
import sys
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property
from typing import TYPE_CHECKING

from attrs import evolve

import inward
from inward.cli import Invocation, draw
from inward_ask._asking import Answer, answer_of
from inward_ask._cli import views
from inward_ask._cli.last import remember, worth_telling
from inward_ask._cli.markdown import as_markdown
from inward_ask._cli.prompt import line_reader
from inward_ask._events import Ending
from inward_ask._fetching.keeping import address_of
from inward_ask._passages import Source

if TYPE_CHECKING:
    from rich.console import RenderableType
    from rich.live import Live

_QUOTING = "manual", "summary"
_OWN_COMMANDS = {
    "/sources": "show the last answer's sources, each with the text around its quote",
    "/open": "show one of them: /open 2",
    "/help": "show this",
    "/quit": "leave, as Ctrl-D does",
}
_LEAVING = "/quit", "/exit", "/bye", "quit", "exit"  # the others are those of llm and Ollama
# A question may well open with a path, such as /etc/hosts.
_COMMAND = re.compile(r"(/[A-Za-z]+|/\?)(?:\s+(.*))?", re.DOTALL)


class Screen:
    """A chat's prompt and answers, in a terminal or a pipe.

    `commands` has what each slash command does, by its name. `status` stands beside the prompt.
    """

    def __init__(self, call: Invocation, commands: Mapping[str, str] | None = None) -> None:
        self._call, self._kernel, self._output = call, call.kernel, call.output
        self._commands = {**(commands or {}), **_OWN_COMMANDS}
        self._is_verbose = getattr(call.args, "verbose", False)
        self._is_drawn = call.output.format == "text" and call.output.is_terminal
        self._lock, self._shown = threading.RLock(), ExitStack()
        self._report: inward.Progress = inward.no_progress
        self._live: Live | None = None
        self._text = self.status = ""
        self._sources: Sequence[Source] = ()

    def read(self, meanwhile: Callable[[], object] = lambda: None) -> tuple[str, str] | None:
        """A command and the rest of its line, or no command and a message; `None` at the end.

        `meanwhile` is called once the prompt stands. Ctrl-C clears the line.
        """
        while True:
            try:
                line = self._read_line(meanwhile).strip()
            except EOFError:
                return None
            except KeyboardInterrupt as interrupt:
                if interrupt.args or not sys.stdin.isatty():  # another signal, or nobody types
                    raise
                self._output.note("Ctrl-D or /quit leaves.", style="dim")
                continue
            command, rest = found.groups("") if (found := _COMMAND.fullmatch(line)) else ("", line)
            if (command or rest) in _LEAVING:
                return None
            if command in self._commands.keys() - _OWN_COMMANDS or (rest and not command):
                return command, rest
            if command in ("/sources", "/open"):
                self._open(command, rest)
            elif command:
                self._help(command)

    @contextmanager
    def waiting(self) -> Iterator[None]:
        """For the length of one answer. Any thread may call `progress`, `write` and `announce`."""
        with self._lock:
            self._text, self._report = "", self._shown.enter_context(self._output.progress())
        try:
            yield
        except BaseException:
            self._clear()
            if self._text:
                with suppress(BrokenPipeError):  # which must not hide the first cause
                    self.show_text(self._text)
            raise
        finally:
            self._clear()

    def progress(
        self, label: str, done: int = 0, total: int | None = None, *, unit: str = ""
    ) -> None:
        """Shows a stage of the work, until the first text."""
        with self._lock:
            self._report(label, done, total, unit=unit)

    def write(self, text: str) -> None:
        """Shows a piece of the answer. A terminal draws it anew once the checks have spoken."""
        if self._output.format != "text":
            return
        with self._lock:
            if not self._text:
                self._clear()  # the bar gives way to the answer
            self._text += text
            if not self._is_drawn:
                self._output.write(text)
            elif not self._live:
                self._live = self._shown.enter_context(self._streaming())

    def announce(self, sentence: str) -> None:
        """Shows a sentence above the answer."""
        if live := self._live:
            live.console.print(draw.text((sentence, "yellow")))
            return
        if self._text:  # both streams may go to one log, where the answer's line is still open
            self._output.note("")
        self._output.note(sentence, style="yellow")

    def show_text(self, text: str) -> None:
        """Ends a reply of which nothing is known but its text."""
        if self._is_drawn:
            self._output.console().print(as_markdown(text, self._output.console()))
        else:
            unseen = "" if self._text else text
            self._output.write(unseen + ("" if (self._text or text).endswith("\n") else "\n"))
        self._text = ""

    def show(self, question: str, text: str, ending: Ending) -> None:
        """Ends an answer, with its support, its sources and its receipt."""
        self.show_answer(question, answer_of(text, ending, ending.seconds_from_mount))

    def show_answer(self, question: str, answer: Answer) -> None:
        """The same for what `ask` gives. A doubtful answer comes after its passages."""
        output = self._output
        if answer.responder != "courtesy":
            self._sources = answer.sources
            remember(self._kernel, answer.sources)
        if leads_with_sources := self._is_drawn and answer.support == "doubtful":
            self._show_sources(question, answer)
        if self._is_drawn:
            gap = [""] if leads_with_sources and answer.sources else []
            output.console().print(*gap, views.draw_answer(answer, output.console()), sep="\n")
        elif output.format == "text":
            self.show_text(answer.answer)
        if answer.support and sys.stderr.isatty():
            output.console(stderr=True).print(views.draw_support(answer))
        elif output.format == "text":
            for line in views.support_lines(answer):
                output.note(f"support: {line}")
        if not leads_with_sources:
            self._show_sources(question, answer)
        self._show_warnings(answer)
        if answer.artifact_id:
            self._show_receipt(answer)

    @cached_property
    def _read_line(self) -> Callable[[Callable[[], object]], str]:
        history = self._kernel.home / "chat" / "history"
        return line_reader(
            history, self._commands, lambda: "".join(filter(str.isprintable, self.status))
        )

    def _open(self, command: str, number: str) -> None:
        from inward_ask._cli.open import open_source, show_source

        try:
            if not self._sources:
                self._output.note("There are no sources to show.", style="dim")
            elif command == "/open":
                open_source(self._call, int(number) if number.isdecimal() else int(not number))
            else:
                for source in self._sources:
                    show_source(self._call, source, with_picture=False)
        except inward.InwardError as error:
            self._output.error(error)

    def _help(self, typed: str) -> None:
        if typed not in ("/help", "/?"):
            self._output.note(f"There is no command {typed}.", style="yellow")
        for command, does in self._commands.items():
            self._output.note(f"  {command:<10}{does}")

    def _clear(self) -> None:
        with self._lock:
            self._report, self._live = inward.no_progress, None
            self._shown.close()

    def _streaming(self) -> Live:
        from rich.live import Live

        console = self._output.console()

        def end_of_the_text() -> RenderableType:
            return draw.lines(as_markdown(self._text, console).split("\n")[2 - console.height :])

        return Live(
            console=console,
            get_renderable=end_of_the_text,
            transient=True,
            refresh_per_second=10,
            redirect_stdout=False,
        )

    def _show_sources(self, question: str, answer: Answer) -> None:
        output = self._output
        if answer.sources and not answer.found and not answer.artifact_id:
            output.note(f"The nearest passages follow.{self._how_to_force}", style="dim")
        for number, source in enumerate(answer.sources, start=1):
            if sys.stderr.isatty():
                shown = evolve(source, quote=None) if answer.responder in _QUOTING else source
                drawn = views.draw_source(self._kernel, shown, question, number=number)
                output.console(stderr=True).print("", drawn)
                continue
            inside = f", in {answer.collection}" if answer.collection else ""
            place = evolve(source, path=address_of(source.path) or source.path)
            output.note(f"source: {place}{inside}")
            if source.query:
                output.note(f"query: {source.query}")
            output.note(f"quote: {' '.join((source.quote or '').split())}")

    @property
    def _how_to_force(self) -> str:
        way = "/force" if "/force" in self._commands else "give --force"
        return f" For an answer anyway, {way}."

    def _show_warnings(self, answer: Answer) -> None:
        for verdict in answer.verdicts:
            if verdict.outcome == "replaced":  # the others are in its support
                self._output.note(f"replaced by {verdict.check}: {verdict.reason}", style="dim")
        is_whole = self._is_verbose or self._output.format == "json"
        for warning in answer.warnings if is_whole else worth_telling(self._kernel, answer):
            if self._output.format == "json" or warning not in (answer.support_reason or ""):
                self._output.note(warning, style="yellow")

    def _show_receipt(self, answer: Answer) -> None:
        if not self._is_verbose:
            self._output.note(views.receipt_line(answer), style="dim")
            return
        for name, value in views.whole_receipt(answer).items():
            self._output.note(f"{name}: {value}", style="dim")
