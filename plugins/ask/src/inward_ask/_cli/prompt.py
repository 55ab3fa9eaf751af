"""Reads a chat's next line: with editing and history in a terminal, and plainly elsewhere."""

import sys
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path

from inward.storage import make_folder, open_private


def line_reader(
    history: Path, commands: Mapping[str, str], status: Callable[[], str]
) -> Callable[[Callable[[], object]], str]:
    """The function takes what to do once the prompt stands. It raises `EOFError` at the end."""
    if not (sys.stdin and sys.stdin.isatty() and sys.stderr.isatty()):
        return _read_plainly
    from prompt_toolkit import PromptSession
    from prompt_toolkit.completion import WordCompleter
    from prompt_toolkit.history import FileHistory, History, InMemoryHistory
    from prompt_toolkit.output import create_output

    kept: History = InMemoryHistory()
    with suppress(OSError):  # a home that is read-only keeps none
        make_folder(history.parent)
        open_private(history, "ab").close()
        kept = FileHistory(history)
    session = PromptSession[str](
        [("ansicyan bold", "> ")],
        history=kept,
        completer=WordCompleter(list(commands), meta_dict=commands, sentence=True),
        complete_while_typing=False,
        reserve_space_for_menu=0,
        rprompt=lambda: [("ansibrightblack", "" if session.app.is_done else status())],
        refresh_interval=0.5,
        output=create_output(sys.stderr),
    )

    def read(meanwhile: Callable[[], object]) -> str:
        def after_drawing() -> None:
            if loop := session.app.loop:
                loop.call_later(0.01, meanwhile)

        return session.prompt(pre_run=after_drawing)

    return read


def _read_plainly(meanwhile: Callable[[], object]) -> str:
    del meanwhile  # the line is there already
    if not (line := sys.stdin.buffer.readline() if sys.stdin else b""):
        raise EOFError
    return line.decode("utf-8-sig", "replace")
