"""The process: its streams, signals, errors and exit code."""

import gc
import os
import signal
import sys
import threading
from argparse import Namespace
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import NoReturn

from inward._errors import InwardError, UsageError, describe
from inward._isolation import any_call_is_stuck
from inward._kernel import Kernel
from inward._support.text import one_line
from inward.cli._builtins import CORE
from inward.cli._invocation import Invocation, Output
from inward.cli._parser import parse, preview
from inward.cli._streams import reserve_stdout

_EXIT_SECONDS = 0.5


def main(argv: Sequence[str] | None = None) -> NoReturn:
    """Run the command line and exit. It takes over the process's standard output."""
    results = reserve_stdout()
    if level := os.environ.get("INWARD_LOG"):
        _show_log(level)
    if "_ARGCOMPLETE" in os.environ:  # a shell asks what may come next
        from inward.cli.commands.completion import complete

        complete(_load_somehow(None)[0], Output(results))
    try:
        with _unwinding_on_signals():
            code = run_arguments(list(sys.argv[1:] if argv is None else argv), Output(results))
    except KeyboardInterrupt as interrupt:
        code = 128 + (interrupt.args[0] if interrupt.args else signal.SIGINT)
    except BrokenPipeError:
        code = 141  # as if SIGPIPE had ended us, like any other program before `| head`
    with suppress(OSError):
        results.close()
    if any_call_is_stuck():  # an orderly exit could wait for ever on what that call holds
        sys.stderr.flush()
        os._exit(code)
    if threading.active_count() > 1:  # and Python waits for a thread pool that a plugin left busy
        last_resort = threading.Timer(_EXIT_SECONDS, os._exit, [code])
        last_resort.daemon = True
        last_resort.start()
    gc.freeze()  # or Python would search every object for cycles on its way out
    sys.exit(code)


def _show_log(level: str) -> None:
    import logging

    number = logging.getLevelNamesMapping().get(level.upper(), logging.DEBUG)
    logging.basicConfig(level=number, format="%(asctime)s %(levelname)s %(name)s: %(message)s")


@contextmanager
def _unwinding_on_signals() -> Iterator[None]:
    for number in (signal.SIGTERM, getattr(signal, "SIGHUP", signal.SIGTERM)):
        if signal.getsignal(number) == signal.SIG_DFL:  # what nohup ignores stays ignored
            signal.signal(number, _interrupt)
    if (before := signal.getsignal(signal.SIGINT)) == signal.SIG_DFL:
        signal.signal(signal.SIGINT, signal.default_int_handler)
    sys.unraisablehook = _interrupt_again
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, before)


def _interrupt_again(unraisable: "sys.UnraisableHookArgs") -> None:
    """Python prints and drops an interrupt that arrives in a finalizer, as during an import."""
    if isinstance(interrupt := unraisable.exc_value, KeyboardInterrupt):
        number = interrupt.args[0] if interrupt.args else signal.SIGINT
        threading.Timer(0.01, os.kill, [os.getpid(), number]).start()
    else:
        sys.__unraisablehook__(unraisable)


def _interrupt(number: int, _frame: object) -> NoReturn:
    """Unwind as for Ctrl-C, so that leases are given back and half-built files removed."""
    raise KeyboardInterrupt(number)


def run_arguments(argv: list[str], output: Output, given: Kernel | None = None) -> int:
    """The exit code of one command line. Errors are printed."""
    early = preview(argv)
    output.choose_format(early.format, piped="json")
    try:
        kernel = given or _load_for(early, output)
        try:
            command, args = parse(kernel, argv, output)
            output.choose_format(early.format, piped=command.piped)
            _refuse_if_strict(kernel, strict=early.strict)
            code = command.run(Invocation(kernel, args, output)) if command.run else 0
        finally:
            kernel.wait_for_observers()
            if not early.strict:
                _warn_of_problems(kernel, output)
        _refuse_if_strict(kernel, strict=early.strict)
    except BrokenPipeError:
        raise
    except Exception as error:
        if os.environ.get("INWARD_DEBUG"):
            raise
        output.error(error if isinstance(error, InwardError) else _unexpected(error))
        return 2 if isinstance(error, UsageError) else 1
    return code or 0


def _load_for(early: Namespace, output: Output) -> Kernel:
    """A bad config stops every command but help, `doctor`, and the one that wraps a user's own."""
    if early.help or early.words[:1] == ["doctor"]:
        return _load_somehow(early.home)[0]
    if early.words[:1] != ["run"] and early.words[:2] != ["runs", "observe"]:
        return Kernel.load(home=early.home, extra=[CORE])
    kernel, error = _load_somehow(early.home)
    if error:
        output.note(f"inward: the default settings are used. {error.message}", style="yellow")
    return kernel


def _load_somehow(home: str | None) -> tuple[Kernel, InwardError | None]:
    try:
        return Kernel.load(home=home, extra=[CORE]), None
    except InwardError as error:
        return Kernel.load(home=home, extra=[CORE], config={}), error


def _problem_lines(kernel: Kernel) -> list[str]:
    return [
        one_line(f"plugin {plugin.name} ({plugin.distribution}): {first:.240}")
        + (f" (and {len(others)} more)" if others else "")
        for plugin, (first, *others) in kernel.problems.items()
    ]


def _warn_of_problems(kernel: Kernel, output: Output) -> None:
    for line in _problem_lines(kernel):
        output.note(f"inward: {line}", style="yellow")


def _refuse_if_strict(kernel: Kernel, *, strict: bool) -> None:
    if strict and (lines := _problem_lines(kernel)):
        raise InwardError(
            "; ".join(lines),
            recovery="See `inward plugins`. INWARD_DISABLE_PLUGINS=NAME skips a plugin.",
            code="E_PLUGIN",
        )


def _unexpected(error: Exception) -> InwardError:
    if isinstance(error, OSError):
        return InwardError(
            f"The command could not finish: {error}",
            recovery="Check the paths, the permissions and the free space.",
            code="E_STORAGE",
        )
    return InwardError(
        f"The command failed unexpectedly: {describe(error)}",
        recovery="Run it again with INWARD_DEBUG=1 for the traceback, and report that.",
        code="E_INTERNAL",
    )
