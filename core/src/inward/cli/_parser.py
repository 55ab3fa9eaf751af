"""Builds argparse's parsers from the declared commands, each only when it is reached."""

import argparse
import re
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NoReturn

from attrs import evolve

from inward._declarations import Command
from inward._errors import InwardError, UsageError, describe
from inward._kernel import Kernel
from inward._loader import Plugin
from inward.cli._builtins import CORE, OVERVIEW, SECTIONS
from inward.cli._invocation import Invocation, Output
from inward.cli._names import expand_ids

_UNKNOWN_WORD = re.compile(
    r"COMMAND: invalid choice: '(?P<command>[^']+)'|unrecognized arguments: --(?P<flag>[\w-]+)"
)


def preview(argv: Sequence[str]) -> argparse.Namespace:
    """The options that are needed before any plugin is loaded. They may stand anywhere."""
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False, exit_on_error=False)
    parser.add_argument("--home", nargs="?")
    parser.add_argument("--format", nargs="?")
    parser.add_argument("--strict", nargs="?", const=True)
    parser.add_argument("-h", "--help", nargs="?", const=True)
    known, words = parser.parse_known_args(argv)
    known.words = words
    return known


def parse(
    kernel: Kernel, argv: Sequence[str], output: Output
) -> tuple[Command, argparse.Namespace]:
    """The command that the arguments name, and its options."""
    try:
        args = build_parser(kernel, output).parse_args(argv)
    except UsageError as error:
        if unknown := _UNKNOWN_WORD.search(error.message):
            from inward._absences import how_to_get

            word = unknown["command"] or unknown["flag"]
            if advice := how_to_get(kernel, word, only_if_known=True):
                what = f"command {word}" if unknown["command"] else f"flag --{word}"
                raise UsageError(f"The {what} is not available.", recovery=advice) from None
            if unknown["command"]:
                error.recovery = f"{how_to_get(kernel, word) or ''} {error.recovery}".strip()
        raise
    command, parser = vars(args).pop("_chosen")
    expand_ids(parser, Invocation(kernel, args, output))
    return command, args


def build_parser(kernel: Kernel, output: Output) -> "Parser":
    """The parser of `inward` itself."""
    commands = {p.declaration.name: _accountable(*p) for p in kernel.providers(Command)}
    for name in list(commands):  # a subcommand needs its groups, declared or not
        while name := name.rpartition(" ")[0]:
            commands.setdefault(name, Command(name))
    parser = Parser(prog="inward", command=OVERVIEW, commands=commands, output=output)
    parser.add_argument("--version", action="store_true", help="show the version and exit")
    return parser


def _accountable(command: Command, plugin: Plugin) -> Command:
    """The command, with its unforeseen failures charged to the plugin that declared it."""

    def call(function: Callable[[Any], Any], argument: object) -> Any:
        try:
            return function(argument)
        except (InwardError, OSError):
            raise
        except Exception as error:
            raise InwardError(
                f"The command {command.name} of {plugin.distribution} failed: {describe(error)}",
                recovery="Run it again with INWARD_DEBUG=1 for the traceback, and report that.",
                code="E_INTERNAL" if plugin.name == CORE.plugin.name else "E_PLUGIN",
            ) from error

    return evolve(
        command,
        run=command.run and partial(call, command.run),
        configure=command.configure and partial(call, command.configure),
    )


class Parser(argparse.ArgumentParser):
    """Adds its arguments when it is first used, so that only the chosen command is imported."""

    def __init__(
        self, *, command: Command, commands: dict[str, Command], output: Output, **options: Any
    ) -> None:
        super().__init__(
            allow_abbrev=False, add_help=False, description=command.description, **options
        )
        self._command, self._commands, self._output = command, commands, output
        self._children: dict[str, Parser] | None = None

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        self.populate()
        return super().parse_known_args(args, namespace)

    def print_help(self, file: object = None) -> None:  # noqa: ARG002
        self._output.write(self._own_help() if self._command is OVERVIEW else self.format_help())

    def _own_help(self) -> str:
        """It opens with what inward is for, and has the commands by section."""
        sections: dict[str, list[str]] = {section: [] for section in SECTIONS}
        for name, command in self._commands.items():
            if " " not in name:
                line = f"  {name:<14}{command.description}".rstrip()
                sections.setdefault(command.section or "from other plugins", []).append(line)
        listed = ("\n".join([f"{title}:", *lines]) for title, lines in sections.items() if lines)
        usage = "usage: inward [COMMAND] [OPTIONS]\nWithout a command it draws the overview."
        options = self.format_help().partition("\n\noptions:\n")[2]
        return "\n\n".join([OVERVIEW.description, usage, *listed, f"options:\n{options}"])

    def error(self, message: str) -> NoReturn:
        requested = self._output.requested_format
        known = requested if requested in ("json", "text") else None
        self._output.choose_format(known, piped=self._command.piped)
        raise UsageError(f"{self.prog}: {message}", recovery=f"See `{self.prog} --help`.")

    def populate(self) -> "dict[str, Parser]":
        """Add the arguments, once. Gives the parsers of the subcommands."""
        if self._children is not None:
            return self._children
        command, self._children = self._command, {}
        self.set_defaults(_chosen=(command, self))
        if command.configure:
            command.configure(self)
        path = "" if command is OVERVIEW else command.name
        if children := [c for name, c in self._commands.items() if name.rpartition(" ")[0] == path]:
            choices = self.add_subparsers(
                title="commands",
                metavar="COMMAND",
                required=not command.run,
                help=None if path else argparse.SUPPRESS,
            )
            for child in children:
                word = child.name.rpartition(" ")[2]
                self._children[word] = choices.add_parser(
                    word,
                    help=child.description.replace("%", "%%"),
                    command=child,
                    commands=self._commands,
                    output=self._output,
                )
        common = self.add_argument_group("common options")
        common.add_argument("-h", "--help", action="help", help="show this help and exit")
        common.add_argument(
            "--format",
            choices=("json", "text", *command.formats),
            help=f"default: text on a terminal, {command.piped} in a pipe",
        )
        common.add_argument(
            "--home", metavar="DIR", help="default: INWARD_HOME, else the user's data folder"
        )
        common.add_argument("--strict", action="store_true", help="fail if a plugin has a problem")
        return self._children
