"""Runs the command line on a real pseudo-terminal."""

import os
import pty
import termios
from contextlib import suppress
from select import select


def in_terminal(cli, *args, columns=100, rows=50, env=None, typed=""):
    """Everything that the command wrote to its terminal, escapes included."""
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (rows, columns))
    settings = {"TERM": "xterm-256color", "LC_ALL": "C.UTF-8"} | (env or {})
    process = cli.start(*args, env=settings, stdin=theirs, stdout=theirs, stderr=theirs)
    os.close(theirs)
    os.write(ours, typed.encode())
    written = b""
    with suppress(OSError):  # how Linux says that the other end has closed
        while chunk := os.read(ours, 65536):
            written += chunk
    os.close(ours)
    assert process.wait() == 0, written.decode()
    return written.decode()


class Typist:
    """Types at a command that waits for input, and reads what it draws."""

    def __init__(self, cli, *args, columns=100, env=None):
        self._ours, theirs = pty.openpty()
        termios.tcsetwinsize(theirs, (50, columns))
        settings = {"TERM": "xterm-256color", "LC_ALL": "C.UTF-8", "PROMPT_TOOLKIT_NO_CPR": "1"}
        streams = {"stdin": theirs, "stdout": theirs, "stderr": theirs}
        self.process = cli.start(*args, env=settings | (env or {}), **streams)
        os.close(theirs)
        self._written, self._read_up_to = b"", 0

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        os.close(self._ours)

    def until(self, text):
        """What was drawn since the last call, up to that text."""
        while (at := self._written.find(text.encode(), self._read_up_to)) < 0:
            assert select([self._ours], [], [], 300)[0], self._written.decode()
            self._written += os.read(self._ours, 65536)
        start, self._read_up_to = self._read_up_to, at + len(text.encode())
        return self._written[start : self._read_up_to].decode()

    def prompt(self):
        """A prompt switches on bracketed paste."""
        return self.until("\x1b[?2004h")

    def type(self, keys):
        os.write(self._ours, keys.encode())

    def say(self, line):
        """What is drawn up to the next prompt."""
        self.type(f"{line}\r")
        self.until("\x1b[?2004l")
        return self.prompt()
