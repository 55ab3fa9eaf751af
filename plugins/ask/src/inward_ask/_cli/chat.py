"""`inward chat`."""

import json
import os
import sys
from argparse import ArgumentParser
from contextlib import closing
from functools import partial

from attrs import evolve

import inward
from inward.cli import Invocation, add_encoding_option
from inward.storage import to_data
from inward_ask._asking import Answer
from inward_ask._cli import options
from inward_ask._cli.conversation import Conversation
from inward_ask._cli.offer import tell_of_default
from inward_ask._cli.screen import Screen

_COMMANDS = {
    "/force": "answer the last question, though no file seems to",
    "/model": "show the model, or change it: /model good",
    "/new": "forget the conversation so far",
}


def configure(parser: ArgumentParser) -> None:
    parser.epilog = "Without --source or --collection, the model answers from what it knows."
    options.add_subject_options(parser, required=False)
    options.add_narrowing_options(parser)
    add_encoding_option(parser)
    options.add_recipe_options(parser)
    options.add_answer_options(parser)


def run(call: Invocation) -> int:
    args, screen = call.args, Screen(call, _COMMANDS)
    _check_sources(args.source or [])
    about = options.request_in(args, screen.announce)
    about = evolve(about, is_aside=not (args.source or args.collection))
    with closing(Conversation(call.kernel, about, screen.progress)) as conversation:
        return _Chat(call, screen, conversation).run()


def _check_sources(sources: list[str]) -> None:
    """What can be told at once is, before anyone has typed a question."""
    if "-" in sources:
        raise inward.UsageError("Standard input has the questions.", recovery="Name a file.")
    for source in sources:
        if ":" not in source and not os.path.exists(os.path.expanduser(source)):
            raise inward.InwardError(
                f"There is no file or folder {source}.",
                recovery="Check the path.",
                code="E_SOURCE_UNAVAILABLE",
            )


class _Chat:
    def __init__(self, call: Invocation, screen: Screen, conversation: Conversation) -> None:
        self._call, self._screen, self._conversation = call, screen, conversation
        self._note = partial(call.output.note, style="dim")
        self._question = ""
        self._answer: Answer | None = None
        self._is_typed = bool(sys.stdin and sys.stdin.isatty())

    def run(self) -> int:
        """In a pipe it goes on after a question that fails, and then gives 1."""
        about, has_failed = self._conversation.about, False
        if self._is_typed:
            subject = about.collection or ", ".join(about.sources) or "anything, with no documents"
            self._call.output.note(f"Ask about {subject}. /help lists the commands.")
        load = partial(self._conversation.load_ahead, self._show_loading)
        while line := self._screen.read(load):
            try:
                self._take(*line)
            except inward.InwardError as error:
                self._call.output.error(error)
                has_failed = not self._is_typed
            except KeyboardInterrupt as interrupt:
                if interrupt.args or not self._is_typed:  # another signal, or nobody types
                    raise
                self._note("Stopped.")
            if self._is_typed:
                self._call.output.note("")
        return int(has_failed)

    def _take(self, command: str, rest: str) -> None:
        match command:
            case "":
                self._ask(rest)
            case "/force" if rest or self._question:
                self._ask(rest or self._question, force=True)
            case "/force":
                self._note("Ask first.")
            case "/model":
                self._set_model(rest)
            case "/new":
                self._conversation.messages.clear()
                self._note("The conversation starts anew.")

    def _ask(self, question: str, *, force: bool = False) -> None:
        self._question, screen, output = question, self._screen, self._call.output
        with screen.waiting():
            screen.progress(screen.status or "Thinking")
            self._answer = answer = self._conversation.ask(question, screen.write, force=force)
        if output.format == "json":
            output.write(f"{json.dumps(to_data(answer))}\n")
        screen.show_answer(question, answer)
        tell_of_default(self._call, self._conversation.about, answer.model)

    def _set_model(self, name: str) -> None:
        if name:
            with self._screen.waiting():
                self._conversation.switch_to(name)
        known = self._conversation.about.model or (self._answer and self._answer.model)
        self._note(f"The model is {known or 'the default one'}.")

    def _show_loading(
        self, label: str, done: int = 0, total: int | None = None, *, unit: str = ""
    ) -> None:
        """Beside the prompt while the user types, and as a bar if a question has to wait."""
        self._screen.status = f"{label} {done / total:.0%}" if total else label
        self._screen.progress(label or "Thinking", done, total, unit=unit)
