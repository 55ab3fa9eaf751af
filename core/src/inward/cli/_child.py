"""Runs a command as if inward were not between it and the shell."""

import atexit
import os
import signal
import subprocess
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from typing import TextIO

from inward._support.threads import start_thread


def _known(names: str) -> set[signal.Signals]:
    return {getattr(signal, name) for name in names.split() if hasattr(signal, name)}


_FROM_THE_KEYBOARD = _known("SIGINT SIGQUIT SIGWINCH")  # a terminal sends these to the child too
_FORWARDED = _known("SIGTERM SIGHUP SIGUSR1 SIGUSR2 SIGALRM") | _FROM_THE_KEYBOARD
_SENT_BY_THE_KERNEL = 0x80  # Linux's SI_KERNEL
_TAIL_BYTES = 4096
_RELAY_SECONDS = 2
_BACKSTOP_SECONDS = 0.25  # another thread may have taken the child's SIGCHLD


def run_child(
    command: Sequence[str],
    environment: Mapping[str, str],
    stdout: TextIO,
    stderr: int | None,
    on_start: Callable[[int], object],
) -> int:
    """The command's exit code, as a shell reports it. Signals go to it, and are ignored after."""
    child: subprocess.Popen[bytes] | None = None
    early: list[int] = []
    knows_the_sender = hasattr(signal, "sigtimedwait")

    def forward(number: int, _frame: object) -> None:
        if child is None:
            early.append(number)
        elif knows_the_sender or number not in _FROM_THE_KEYBOARD or not os.isatty(0):
            child.send_signal(number)

    # What is ignored already, as under nohup, stays ignored for the child.
    handled = {number for number in _FORWARDED if signal.getsignal(number) != signal.SIG_IGN}
    for number in handled:
        signal.signal(number, forward)
    # Our own descriptors are not inheritable, so only those that the shell opened are passed on.
    child = subprocess.Popen(
        command, env=environment, stdout=stdout, stderr=stderr, close_fds=False
    )
    for pending in early:
        child.send_signal(pending)
    started = start_thread(partial(on_start, child.pid))  # while we see to the signals
    was_ctrl_c = knows_the_sender and _supervise(child, handled)
    code = child.wait()
    started.join()
    if was_ctrl_c and code == -signal.SIGINT:
        atexit.register(_die_of_ctrl_c)
    return 128 - code if code < 0 else code


@contextmanager
def keeping_the_end(tail: bytearray) -> Iterator[int]:
    """A descriptor that passes everything on to our stderr, and leaves the end of it in `tail`."""
    reading, writing = os.pipe()

    def relay() -> None:
        with (
            suppress(OSError),
            open(reading, "rb", 0) as pipe,
            open(2, "wb", closefd=False) as ours,
        ):
            while chunk := pipe.read(1 << 16):
                tail[:] = (tail + chunk)[-_TAIL_BYTES:]
                ours.write(chunk)
                ours.flush()

    thread = start_thread(relay)
    try:
        yield writing
    finally:
        os.close(writing)
        thread.join(_RELAY_SECONDS)  # a process that the command left behind may hold the pipe


def _supervise(child: subprocess.Popen[bytes], forwarded: set[signal.Signals]) -> bool:
    """Wait with the signals in hand, so that Ctrl-C reaches the child once. Says if it came."""
    watched, was_ctrl_c = forwarded | {signal.SIGCHLD}, False
    signal.pthread_sigmask(signal.SIG_BLOCK, watched)
    try:
        while child.poll() is None or signal.sigpending() & watched:
            received = signal.sigtimedwait(watched, _BACKSTOP_SECONDS)
            if not received or received.si_signo == signal.SIGCHLD:
                if os.getpid() == 1:
                    _reap_orphans(child.pid)
            elif (
                received.si_signo in _FROM_THE_KEYBOARD and received.si_code == _SENT_BY_THE_KERNEL
            ):
                was_ctrl_c |= received.si_signo == signal.SIGINT
            else:
                child.send_signal(received.si_signo)
    finally:
        signal.pthread_sigmask(signal.SIG_UNBLOCK, watched)
    return was_ctrl_c


def _die_of_ctrl_c() -> None:
    """A shell goes on with its script after a command that merely exits, even with 130."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    signal.raise_signal(signal.SIGINT)


def _reap_orphans(own_child: int) -> None:
    """A container's first process inherits every orphan, which would otherwise stay a zombie."""
    with suppress(ChildProcessError):
        while ended := os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT):
            if ended.si_pid == own_child:
                return
            os.waitpid(ended.si_pid, 0)
