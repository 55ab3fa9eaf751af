"""`inward search`."""

from __future__ import annotations

from argparse import ArgumentParser
from typing import TYPE_CHECKING

from inward.cli import Invocation, add_encoding_option, draw, whole_number
from inward_ask._command import draw_source
from inward_ask._options import add_subject_options, sources_and_words
from inward_ask.retrieval._searching import DEFAULT_LIMIT, SearchResult, search

if TYPE_CHECKING:
    from rich.console import RenderableType


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("query", nargs="*", metavar="QUERY", help="a question, or some words")
    add_subject_options(parser)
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
    with output.progress() as progress:
        result = search(
            call.kernel,
            query,
            source=sources,
            collection=args.collection,
            limit=args.limit,
            encoding=args.encoding,
            progress=progress,
        )
    output.show(result.passages, lambda: _view(result, query))
    if result.passages and not result.found:
        output.note("None of these seems to answer that. They are the nearest.", style="yellow")
    for warning in result.warnings:
        output.note(warning, style="yellow")


def _view(result: SearchResult, query: str) -> RenderableType:
    if not result.passages:
        return draw.text((f"Nothing in {result.collection} matches that.", "dim"))
    drawn = (draw_source(p.source, query, score=p.score) for p in result.passages)
    return draw.stack(*[part for passage in drawn for part in (passage, draw.text())][:-1])
