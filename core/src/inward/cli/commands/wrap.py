"""`inward run`."""

import os
from argparse import REMAINDER, ArgumentError, ArgumentParser, BooleanOptionalAction, Namespace
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, get_args

from attrs import evolve

from inward._declarations import RunOption
from inward._errors import InwardError, UsageError, describe
from inward._kernel import Kernel
from inward._support.threads import signals_held
from inward.cli import Invocation, whole_number
from inward.cli._child import keeping_the_end, run_child
from inward.cli._options import seconds
from inward.runs import Run, current_run_id, get_run
from inward.status import Mode, Situation
from inward.status._situation import Admit, Kind, Landing, ProviderMode, Write

_MODE = {"kind": Kind, "write": Write, "admit": Admit, "landing": Landing}
_COMMON_FLAGS = "help", "format", "home", "strict"
_FROZEN = "who addr ctx_limit trust write_domain worktree signals_pending provider_mode"


def configure(kernel: Kernel, parser: ArgumentParser) -> None:
    add = parser.add_argument
    parser.usage = "%(prog)s [options] -- COMMAND [ARGUMENT ...]"
    add(
        "command",
        nargs=REMAINDER,
        metavar="COMMAND",
        help="its streams, signals and exit code pass through",
    )
    add("--name", help="groups runs in `runs summary` (default: the program's name)")
    add("--background", action="store_true", help="stand in the status's backlog until the end")
    add("--resident", action="store_true", help="as a child, read resident instead of ephemeral")
    add(
        "--sample-seconds",
        type=seconds,
        default=1.0,
        metavar="S",
        help="between samples (default: 1)",
    )
    add("--sampling", action=BooleanOptionalAction, help="read the sensors (default: yes)")
    add(
        "--keep-text",
        action=BooleanOptionalAction,
        help="store prompts, answers, and the end of the error output if it fails (default: no)",
    )

    add = parser.add_argument_group("what the status says").add_argument
    add("--who", help="default: the login name")
    add("--addr", help="names joined by / (default: the worktree's name)")
    for key, choices in _MODE.items():
        flag, default = "mode" if key == "kind" else key, getattr(Mode(), key)
        add(
            f"--{flag}",
            dest=key,
            choices=get_args(choices),
            default=default,
            help=f"default: {default}",
        )
    add(
        "--ctx-limit", type=whole_number(least=1), metavar="N", help="the model's window, in tokens"
    )
    add("--trust", help="default: unspecified")
    add("--write-domain", metavar="NAME", help="default: the worktree's name")
    add("--lock", action="append", default=[], metavar="PATH", help="may be repeated")
    add("--worktree", type=_absolute, metavar="DIR", help="default: the current folder")
    add("--signals-pending", type=whole_number(), metavar="N", help="default: 0")
    add("--provider-mode", choices=get_args(ProviderMode), help="default: normal")
    add("--neighbours", type=whole_number(), metavar="N", help="default: the home's live runs")

    parser.set_defaults(options=[])
    add = parser.add_argument_group("from plugins").add_argument
    for option, plugin in kernel.providers(RunOption):
        about = option.description.replace("%", "%%")
        try:
            if option.name in _COMMON_FLAGS:
                raise ArgumentError(None, "every command has that flag")
            add(f"--{option.name}", dest="options", action="append_const", const=option, help=about)
        except ArgumentError as error:
            kernel.report(plugin, f"run-option {option.name}: {error}")


def run(call: Invocation) -> int:
    args, command = call.args, _command(call.args.command)
    with Run(
        call.kernel,
        args.name or Path(command[0]).name,
        situation=_under_parent(call.kernel, _situation(args))
        if args.addr is None
        else _situation(args),
        resident=args.resident,
        background=args.background,
        command=command,
        neighbours=args.neighbours,
        sample_seconds=args.sample_seconds,
        sampling=args.sampling,
        keep_text=args.keep_text,
    ) as recorded:
        try:
            recorded.exit_code = _run_command(call, recorded, command)
        except OSError as error:
            recorded.exit_code = 127 if isinstance(error, FileNotFoundError) else 126
            call.output.error(
                InwardError(
                    f"Cannot run {command[0]}: {error.strerror}.",
                    recovery="Check its name, PATH and permissions. For a pipeline, use `sh -c`.",
                    code="E_COMMAND",
                )
            )
    if recorded.error:
        call.output.note(
            f"inward: the run's record is incomplete. {recorded.error.message}", style="yellow"
        )
    return recorded.exit_code


def _run_command(call: Invocation, recorded: Run, command: list[str]) -> int:
    environment, tail = os.environ | recorded.environment, bytearray()
    with ExitStack() as stack:
        for option in dict.fromkeys(call.args.options):
            environment |= stack.enter_context(_applied(call, option, recorded))
        stderr = stack.enter_context(keeping_the_end(tail)) if recorded.keeps_text else None
        code = run_child(command, environment, call.output.stream, stderr, recorded.follow)
    recorded.error_output = tail.decode(errors="replace") or None
    return code


@contextmanager
def _applied(call: Invocation, option: RunOption, recorded: Run) -> Iterator[dict[str, str]]:
    """An option that fails costs a warning, and never the command."""

    def warn(error: Exception) -> None:
        call.output.note(f"inward: --{option.name}: {describe(error)}", style="yellow")

    stack, variables = ExitStack(), {}
    try:
        with signals_held():
            given = stack.enter_context(option.around(recorded, call.kernel.context()))
        variables = {str(name): str(value) for name, value in (given or {}).items()}
    except Exception as error:  # noqa: BLE001
        warn(error)
    try:
        yield variables
    finally:
        try:
            stack.close()
        except Exception as error:  # noqa: BLE001
            warn(error)


def _command(words: list[str]) -> list[str]:
    is_set_off = words[:1] == ["--"]
    command = words[1:] if is_set_off else words
    # Without the separator, an option such as --home could be meant for either of us.
    if not command or (not is_set_off and any(word.startswith("-") for word in command)):
        raise UsageError(
            "inward run: the command must follow `--`.",
            recovery="For example: inward run -- make -j4",
        )
    return command


def _absolute(text: str) -> Path:
    return Path(os.path.abspath(os.path.expanduser(text)))


def _situation(args: Namespace) -> Situation:
    given: dict[str, Any] = {key: getattr(args, key) for key in _FROZEN.split()}
    return Situation(
        mode=Mode(**{key: getattr(args, key) for key in _MODE}),
        locks=tuple(args.lock),
        **{key: value for key, value in given.items() if value is not None},
    )


def _under_parent(kernel: Kernel, situation: Situation) -> Situation:
    """A child's default address lies under its parent's, or the backlog there would miss it."""
    with suppress(InwardError):
        above = (
            get_run(kernel, parent, details=False).addr
            if (parent := current_run_id())
            else situation.addr
        )
        return (
            situation
            if above == situation.addr
            else evolve(situation, addr=f"{above}/{situation.addr}")
        )
    return situation
