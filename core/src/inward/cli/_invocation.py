"""What a command is given: its arguments, the kernel, and safe ways to print."""

from __future__ import annotations

import sys
from argparse import Namespace
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, TextIO

from attrs import frozen

from inward._errors import InwardError
from inward._kernel import Kernel
from inward._support.text import one_line, printable
from inward._values import Progress, no_progress

if TYPE_CHECKING:
    from rich.console import Console, RenderableType

    from inward.cli._wrapping import WordWrapper


class Output:
    """Results go to `stream`; progress, warnings and errors go to stderr."""

    def __init__(self, stream: TextIO) -> None:
        self.stream = stream
        self.requested_format: str | None = None
        self.format = "text"
        self._wrapper: WordWrapper | None = None

    @property
    def is_terminal(self) -> bool:
        """Whether results go to a terminal."""
        return self.stream.isatty()

    def choose_format(self, requested: str | None, *, piped: str) -> None:
        """Settle the format from the flag, the terminal and the command's habit in a pipe."""
        self.requested_format = requested
        self.format = requested or ("text" if self.is_terminal else piped)

    def show(self, result: object, view: Callable[[], RenderableType] | None = None) -> None:
        """Print a result: as JSON, or as `view` draws it if the format is text."""
        if view and self.format != "json":
            self.console().print(view())
        else:
            from inward.storage import to_json

            self.write(f"{to_json(result)}\n")

    def write(self, text: str) -> None:
        """Print plain text at once, with control characters spelled out."""
        held, self._wrapper = self._wrapper.flush() if self._wrapper else "", None
        self.stream.write(held + printable(text))
        self.stream.flush()

    def write_prose(self, text: str) -> None:
        """Print a piece of streamed text, which a terminal gets wrapped between words.

        The last word is held back until more comes, or until the next `write`.
        """
        if self.is_terminal:
            from inward.cli._wrapping import WordWrapper

            self._wrapper = self._wrapper or WordWrapper(self.console().width)
        self.stream.write(self._wrapper.feed(printable(text)) if self._wrapper else printable(text))
        self.stream.flush()

    def note(self, line: str, *, style: str = "") -> None:
        """Print one line to stderr."""
        if style and sys.stderr.isatty():
            self.console(stderr=True).print(one_line(line), style=style, soft_wrap=True)
        else:
            sys.stderr.write(f"{one_line(line)}\n")

    def error(self, error: InwardError) -> None:
        """Print what failed and what to do next."""
        if self.format == "json":
            from inward.storage import to_json

            sys.stderr.write(f"{to_json(error.as_data())}\n")
        else:
            first, *quoted = error.message.split("\n")
            self.note(f"error: {first}", style="bold red")
            for line in quoted:
                self.note(f"  | {line}")
            self.note(error.recovery)

    @contextmanager
    def progress(self) -> Iterator[Progress]:
        """A bar on a terminal. Elsewhere a line for each counted stage, or for JSON nothing."""
        if sys.stderr.isatty():
            from inward.cli._progress import progress_bar

            with progress_bar(self.console(stderr=True)) as report:
                yield report
            return
        announced = set()

        def announce(
            label: str, done: int = 0, total: int | None = None, *, unit: str = ""
        ) -> None:
            del done, unit
            if total and label not in announced:
                announced.add(label)
                self.note(f"{label} ...")

        yield no_progress if self.format == "json" else announce

    def console(self, *, stderr: bool = False) -> Console:
        """A rich console that takes every string as text, never as markup."""
        from inward.cli._console import PlainConsole

        return PlainConsole(sys.stderr if stderr else self.stream)


@frozen
class Invocation:
    """One call of a command. `run` gives its exit code, or `None` for 0."""

    kernel: Kernel
    args: Namespace
    output: Output
