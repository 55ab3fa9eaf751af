"""`inward ask`."""

from __future__ import annotations

import os
import re
import sys
from argparse import ArgumentParser
from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from typing import TYPE_CHECKING

from attrs import evolve

import inward
from inward.cli import Invocation, Output, add_encoding_option, draw
from inward.internalize import Options
from inward_ask._asking import Answer, answer_once
from inward_ask._offer_command import after_offer, tell_of_default
from inward_ask._options import (
    add_narrowing_options,
    add_recipe_options,
    add_subject_options,
    sources_and_words,
)
from inward_ask._passages import Source
from inward_ask._request import Request

if TYPE_CHECKING:
    from rich.console import RenderableType


def configure(parser: ArgumentParser) -> None:
    add, defaults = parser.add_argument, Options()
    add("question", nargs="*", metavar="QUESTION")
    add_subject_options(parser, with_id=True)
    add_narrowing_options(parser)
    add("--force", action="store_true", help="answer even if nothing in the collection seems to")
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
    with ExitStack() as waiting:

        def stream(text: str) -> None:
            if output.format == "text":
                waiting.close()  # the bar gives way to the answer
                output.write_prose(text)

        progress = waiting.enter_context(output.progress())
        answer = answer_once(call.kernel, request, stream, progress, may_start)
    if output.format == "json":
        output.show(answer)
    else:
        output.write("" if answer.answer.endswith("\n") else "\n")
    _print_sources(output, answer, question)
    _print_receipt(output, answer)
    tell_of_default(call, request, answer.model)


def wants_resident(call: Invocation) -> bool:
    from inward_ask._defaults import Settings

    when = call.kernel.settings("ask", Settings).resident
    return when == "always" or (when == "terminal" and call.output.is_terminal)


def draw_source(source: Source, question: str, *, score: float | None = None) -> RenderableType:
    """A place, and below it the quote with the question's words marked."""
    from rich.padding import Padding

    from inward_ask._matching import matched_spans
    from inward_ask._words import terms

    place = str(evolve(source, path=_near(source.path), heading=None))
    title = draw.text((place, draw.ACCENT))
    for detail in filter(None, (source.heading, score and f"{score:.2f}")):
        title += draw.text((f" · {detail}", "dim"))
    quote = list(map(draw.text, _lines_of(source)))
    for line in quote:
        for start, end in matched_spans(terms(question), line.plain):
            line.stylize("bold yellow", start, end)
    header = [draw.text((t, "dim")) for t in (source.table_unit, source.table_header) if t]
    also_in = ", ".join(map(_near, source.also_in or ()))
    copies = [draw.text((f"Also in {also_in:.300}", "dim"))] if also_in else []
    return draw.stack(
        title, Padding(draw.stack(*header, *quote, *copies), (0, 0, 0, 2), expand=False)
    )


def _lines_of(source: Source) -> Iterator[str]:
    """Prose flows, while rows and code keep their lines."""
    for number, piece in enumerate(re.split(r"(?m)^```.*", source.quote or "")):
        if number % 2 or source.table_header:
            yield from ("  " * (number % 2) + line for line in piece.strip("\n").splitlines())
        elif piece.strip():
            yield " ".join(piece.split())


def _near(path: str) -> str:
    return path.removeprefix(os.path.join(os.getcwd(), ""))


def _print_sources(output: Output, answer: Answer, question: str) -> None:
    if answer.artifact_id and not answer.found:
        output.note(
            "Nothing seems to answer that, so the model may have made it up.", style="yellow"
        )
    elif answer.sources and not answer.found:
        output.note("The nearest passages follow. For an answer anyway, give --force.")
    for source in answer.sources:
        if sys.stderr.isatty():
            output.console(stderr=True).print("", draw_source(source, question))
        else:
            inside = f", in {answer.collection}" if answer.collection else ""
            output.note(f"source: {source}{inside}")
            output.note(f"quote: {' '.join((source.quote or '').split())}")


def _print_receipt(output: Output, answer: Answer) -> None:
    for verdict in answer.verdicts:
        if verdict.outcome != "doubted":  # a doubt is among the warnings
            output.note(f"{verdict.outcome} by {verdict.check}: {verdict.reason}", style="dim")
    for warning in answer.warnings:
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
