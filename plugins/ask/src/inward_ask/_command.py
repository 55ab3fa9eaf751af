"""`inward ask`."""

from __future__ import annotations

import json
import sys
from argparse import ArgumentParser
from contextlib import ExitStack
from functools import partial
from typing import Any

from attrs import evolve

import inward
from inward.cli import Invocation, Output, add_encoding_option, draw
from inward.internalize import Options
from inward.storage import from_data, read_input
from inward_ask._asking import Answer, answer_once
from inward_ask._offer_command import after_offer, tell_of_default
from inward_ask._options import (
    add_narrowing_options,
    add_recipe_options,
    add_subject_options,
    sources_and_words,
)
from inward_ask._request import Request
from inward_ask._views_command import (
    Streaming,
    draw_answer,
    draw_source,
    draw_support,
    support_lines,
)

_QUOTING = "manual", "summary"


def configure(parser: ArgumentParser) -> None:
    add, defaults = parser.add_argument, Options()
    add("question", nargs="*", metavar="QUESTION")
    add_subject_options(parser, with_id=True)
    add_narrowing_options(parser)
    add("--force", action="store_true", help="answer even if nothing in the collection seems to")
    add("--schema", metavar="FILE", help="a JSON schema that the answer must keep to")
    add_encoding_option(parser)
    add_recipe_options(parser)
    add(
        "--max-tokens",
        type=int,
        default=defaults.max_tokens,
        metavar="N",
        help="default: %(default)s",
    )
    add(
        "--temperature",
        type=float,
        default=defaults.temperature,
        metavar="T",
        help="default: 0, greedy",
    )
    add("--top-p", type=float, default=defaults.top_p, metavar="P", help="default: 1")
    add("--seed", type=int, metavar="N", help="makes sampling repeatable")


def run(call: Invocation) -> None:
    args, output = call.args, call.output
    try:
        options = Options(
            max_tokens=args.max_tokens,
            temperature=args.temperature,
            top_p=args.top_p,
            seed=args.seed,
            schema=_schema_in(args.schema) if args.schema else None,
            announce=partial(output.note, style="yellow"),
        )
    except ValueError as error:
        raise inward.UsageError(f"{error}.", recovery="See `inward ask --help`.") from None

    sources, question = sources_and_words(args.source, args.question)
    request = Request(
        question,
        sources=sources,
        collection=args.collection,
        artifact_id=args.id,
        model=args.model,
        profile=args.profile,
        params=dict(args.param),
        encoding=args.encoding,
        only=args.path,
        since=args.since,
        force=args.force,
        options=options,
    )
    asked, request = request, after_offer(call, request)
    # A new server would read the config that the offer has changed, and so refuse this process.
    may_start = partial(wants_resident, call) if request is asked else lambda: False
    is_drawn = output.format == "text" and output.is_terminal
    with ExitStack() as showing, ExitStack() as waiting:
        write = output.write_prose
        if is_drawn:
            screen = showing.enter_context(Streaming(output))
            options = evolve(request.options, announce=screen.announce)
            write, request = screen.add, evolve(request, options=options)

        def stream(text: str) -> None:
            if output.format == "text":
                waiting.close()  # the bar gives way to the answer
                write(text)

        progress = waiting.enter_context(output.progress())
        answer = answer_once(call.kernel, request, stream, progress, may_start)
    _show(output, answer, question, is_drawn=is_drawn)
    _print_receipt(output, answer)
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


def _show(output: Output, answer: Answer, question: str, *, is_drawn: bool) -> None:
    """A doubtful answer comes after its passages, which are the better ones to read."""
    leads_with_sources = is_drawn and answer.support == "doubtful"
    if leads_with_sources:
        _print_sources(output, answer, question)
    if output.format == "json":
        output.show(answer)
    elif is_drawn:
        output.console().print(
            *[""] * (leads_with_sources and bool(answer.sources)), draw_answer(answer), sep="\n"
        )
    else:
        output.write("" if answer.answer.endswith("\n") and not answer.withdrawn else "\n")
    if answer.support and sys.stderr.isatty():
        output.console(stderr=True).print(draw_support(answer))
    elif output.format == "text":
        for line in support_lines(answer):
            output.note(f"support: {line}")
    if not leads_with_sources:
        _print_sources(output, answer, question)


def _print_sources(output: Output, answer: Answer, question: str) -> None:
    if answer.sources and not answer.found and not answer.artifact_id:
        output.note("The nearest passages follow. For an answer anyway, give --force.")
    for source in answer.sources:
        if sys.stderr.isatty():
            is_in_the_answer = answer.responder in _QUOTING
            shown = evolve(source, quote=None) if is_in_the_answer else source
            output.console(stderr=True).print("", draw_source(shown, question))
        else:
            inside = f", in {answer.collection}" if answer.collection else ""
            output.note(f"source: {source}{inside}")
            if source.query:
                output.note(f"query: {source.query}")
            output.note(f"quote: {' '.join((source.quote or '').split())}")


def _print_receipt(output: Output, answer: Answer) -> None:
    for verdict in answer.verdicts:
        if verdict.outcome == "replaced":  # the others are in its support
            output.note(f"{verdict.outcome} by {verdict.check}: {verdict.reason}", style="dim")
    for warning in answer.warnings:
        if output.format == "json" or warning not in (answer.support_reason or ""):
            output.note(warning, style="yellow")
    if not answer.artifact_id:
        return
    cut = ", cut off at the limit" if answer.stop_reason == "length" else ""
    made = "fetched" if answer.fetched else "built now"
    facts = {
        "artifact": f"{answer.artifact_id}, {'cache hit' if answer.cache_hit else made}",
        "tokens": f"{answer.tokens_reused:,} reused, {answer.tokens_computed:,} computed, "
        f"{answer.tokens_generated:,} generated{cut}",
        "first token": f"after {answer.seconds_to_first_token:.2f} s, "
        f"{answer.seconds_from_mount:.2f} s of it from the mounted adapter",
        "model": f"{answer.model}, profile {answer.profile}"
        + (f", through {answer.answered_by}" if answer.answered_by else ""),
        "run": answer.run_id or "not recorded",
    }
    if sys.stderr.isatty():
        receipt = draw.panel("Receipt", draw.table(((k, draw.ACCENT), v) for k, v in facts.items()))
        receipt.expand = False
        output.console(stderr=True).print("", receipt)
    else:
        for name, value in facts.items():
            output.note(f"{name}: {value}")
