"""`inward search`."""

from __future__ import annotations

from argparse import ArgumentParser
from functools import partial
from typing import TYPE_CHECKING

import inward
from inward.cli import Invocation, add_encoding_option, draw, whole_number
from inward_ask._cli.ask import wants_resident
from inward_ask._cli.options import add_narrowing_options, add_subject_options, sources_and_words
from inward_ask._cli.views import draw_source
from inward_ask._handover import Handover
from inward_ask._passages import DEFAULT_LIMIT, SearchResult, lacking
from inward_ask._request import Request

if TYPE_CHECKING:
    from rich.console import RenderableType


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("query", nargs="*", metavar="QUERY", help="a question, or some words")
    add_subject_options(parser)
    add_narrowing_options(parser)
    parser.add_argument(
        "--limit",
        type=whole_number(least=1),
        default=DEFAULT_LIMIT,
        metavar="N",
        help="how many passages (default: %(default)s)",
    )
    add_encoding_option(parser)


def run(call: Invocation) -> None:
    args, output = call.args, call.output
    sources, query = sources_and_words(args.source, args.query)
    request = Request(
        query,
        sources=sources,
        collection=args.collection,
        encoding=args.encoding,
        only=args.path,
        since=args.since,
    )
    with output.progress() as progress:
        handover = Handover(call.kernel, progress, partial(wants_resident, call))
        result = handover.search(request, args.limit, partial(_here, call, progress))
    output.show(result.passages, lambda: _view(call.kernel, result, query))
    if result.passages and not result.found:
        reason = lacking(result.absent) or " They are the nearest."
        output.note(f"None of these seems to answer that.{reason}", style="yellow")
    for warning in result.warnings:
        output.note(warning, style="yellow")


def _here(call: Invocation, progress: inward.Progress, request: Request) -> SearchResult:
    from inward_ask.retrieval import search  # only now, since a server needs none of it from us

    return search(
        call.kernel,
        request.messages[-1].content,
        source=request.sources,
        collection=request.collection,
        limit=call.args.limit,
        encoding=request.encoding,
        only=request.only,
        since=request.since,
        progress=progress,
    )


def _view(kernel: inward.Kernel, result: SearchResult, query: str) -> RenderableType:
    if not result.passages:
        return draw.text((f"Nothing in {result.collection} matches that.", "dim"))
    drawn = (draw_source(kernel, p.source, query, score=p.score) for p in result.passages)
    return draw.stack(*[part for passage in drawn for part in (passage, draw.text())][:-1])
