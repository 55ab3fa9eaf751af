"""Runs the command line on a real pseudo-terminal."""

import os
import pty
import termios
from contextlib import suppress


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
