"""`inward ask`."""

from __future__ import annotations

import json
from argparse import ArgumentParser
from functools import partial
from typing import Any

from attrs import evolve

import inward
from inward.cli import Invocation, add_encoding_option
from inward.storage import from_data, read_input
from inward_ask._asking import answer_once
from inward_ask._cli.offer import after_offer, tell_of_default
from inward_ask._cli.options import (
    add_answer_options,
    add_narrowing_options,
    add_recipe_options,
    add_subject_options,
    request_in,
    sources_and_words,
)
from inward_ask._cli.screen import Screen


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("question", nargs="*", metavar="QUESTION")
    add_subject_options(parser, with_id=True)
    add_narrowing_options(parser)
    add("--force", action="store_true", help="answer even if nothing in the collection seems to")
    add("--schema", metavar="FILE", help="a JSON schema that the answer must keep to")
    add_encoding_option(parser)
    add_recipe_options(parser)
    add_answer_options(parser)


def run(call: Invocation) -> None:
    args, output, screen = call.args, call.output, Screen(call)
    about = request_in(args, screen.announce)
    options = evolve(about.options, schema=_schema_in(args.schema) if args.schema else None)
    sources, question = sources_and_words(args.source, args.question)
    request = evolve(
        about,
        messages=question,
        sources=sources,
        artifact_id=args.id,
        force=args.force,
        options=options,
    )
    asked, request = request, after_offer(call, request)
    # A new server would read the config that the offer has changed, and so refuse this process.
    may_start = partial(wants_resident, call) if request is asked else lambda: False
    with screen.waiting():
        answer = answer_once(call.kernel, request, screen.write, screen.progress, may_start)
    if output.format == "json":
        output.show(answer)
    screen.show_answer(question, answer)
    tell_of_default(call, request, answer.model)


def _schema_in(path: str) -> dict[str, Any]:
    try:
        return from_data(json.loads(read_input(path)), dict[str, Any])
    except (ValueError, RecursionError) as error:
        raise inward.UsageError(
            f"{path} is no JSON schema: {error}.", recovery="Give a file with one JSON object."
        ) from None


def wants_resident(call: Invocation) -> bool:
    from inward_ask._defaults import Settings

    when = call.kernel.settings("ask", Settings).resident
    return when == "always" or (when == "terminal" and call.output.is_terminal)
