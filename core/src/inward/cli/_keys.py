"""Lets a key end a live view."""

import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def pausing(*, is_watched: bool) -> Iterator[Callable[[float], bool]]:
    """Gives a function that waits so many seconds, and says whether `q` has cut that short."""
    if sys.platform == "win32" or not (is_watched and _is_in_the_foreground()):
        yield _sleep
        return
    import termios
    import tty

    before = termios.tcgetattr(sys.stdin)
    tty.setcbreak(sys.stdin, termios.TCSANOW)
    try:
        yield _wait_for_q
    finally:
        termios.tcsetattr(sys.stdin, termios.TCSANOW, before)


def _is_in_the_foreground() -> bool:
    """A job in the background would be stopped for touching the terminal."""
    try:
        return os.tcgetpgrp(0) == os.getpgrp()
    except OSError:
        return os.isatty(0)  # it is a terminal, but not the one that controls this process


def _sleep(seconds: float) -> bool:
    time.sleep(seconds)
    return False


def _wait_for_q(seconds: float) -> bool:
    from select import select

    due = time.monotonic() + seconds
    while select([0], [], [], max(0, due - time.monotonic()))[0]:
        if not (typed := os.read(0, 64)) or b"q" in typed.lower():
            return True
    return False
