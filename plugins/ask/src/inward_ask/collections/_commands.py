"""`inward collections …`."""

from __future__ import annotations

from argparse import ArgumentParser
from datetime import timedelta
from typing import TYPE_CHECKING

import inward
from inward.cli import Invocation, add_encoding_option, byte_size, draw
from inward.storage import to_data
from inward_ask import collections
from inward_ask._cli.options import add_recipe_options, offer_collections
from inward_ask._declarations import Retriever
from inward_ask.collections import Collection, Contents, Estimate
from inward_ask.collections._definition import DEFAULT_PART_BYTES
from inward_ask.retrieval import prepare

if TYPE_CHECKING:
    from rich.panel import Panel

_MAX_FILES_DRAWN = 30
_PREPARED_BYTES = 3_000_000  # a minute or two of embedding


def configure_show(parser: ArgumentParser) -> None:
    offer_collections(parser.add_argument("name", metavar="NAME"))


configure_remove = configure_index = configure_show


def configure_list(_parser: ArgumentParser) -> None:
    """It has no arguments."""


def configure_add(parser: ArgumentParser) -> None:
    configure_show(parser)
    parser.add_argument("paths", nargs="+", metavar="PATH", help="files and folders")
    parser.add_argument(
        "--part-size",
        type=byte_size,
        metavar="SIZE",
        help=f"of text (default: {DEFAULT_PART_BYTES} bytes)",
    )
    add_encoding_option(parser)
    add_recipe_options(parser)


def configure_build(parser: ArgumentParser) -> None:
    configure_show(parser)
    parser.add_argument(
        "--estimate", action="store_true", help="build one part, and say what the rest needs"
    )
    add_recipe_options(parser)


def run_add(call: Invocation) -> None:
    args = call.args
    with call.output.progress() as progress:
        try:
            collection = collections.add(
                call.kernel,
                args.name,
                args.paths,
                model=args.model,
                profile=args.profile,
                params=dict(args.param),
                part_bytes=args.part_size,
                encoding=args.encoding,
                progress=progress,
            )
        except ValueError as error:
            raise inward.UsageError(
                f"{error}.", recovery="See `inward collections add --help`."
            ) from None
        _prepare(call, collection, progress)
    _show(call, collection)


def run_index(call: Invocation) -> None:
    collection = collections.find(call.kernel, call.args.name)
    with call.output.progress() as progress:
        prepare(call.kernel, collection, progress=progress)
    _show(call, collection)


def _prepare(call: Invocation, collection: Collection, progress: inward.Progress) -> None:
    """The collection can be asked without this, so a failure is only a warning."""
    rest = f"To finish its search index, run `inward collections index {collection.name}`."
    if not any(retriever.prepare for retriever in call.kernel.declared(Retriever)):
        return
    if collections.contents(call.kernel, collection).text_bytes > _PREPARED_BYTES:
        call.output.note(f"{collection.name} can be asked now. {rest}")
        return
    try:
        prepare(call.kernel, collection, progress=progress)
    except inward.InwardError as error:
        call.output.note(f"{error.message} {rest}", style="yellow")


def run_show(call: Invocation) -> None:
    _show(call, collections.find(call.kernel, call.args.name))


def run_list(call: Invocation) -> None:
    problems: list[inward.InwardError] = []
    found = collections.list_collections(call.kernel, problems=problems)
    rows = (
        ((c.name, draw.ACCENT), draw.lines(draw.text(str(p)) for p in c.paths), c.model or "")
        for c in found
    )
    headers, empty = (
        ("collection", "paths", "model"),
        "none yet; see `inward collections add --help`",
    )
    call.output.show(
        found, lambda: draw.panel("Collections", draw.table(rows, headers=headers, empty=empty))
    )
    for problem in problems:
        call.output.note(f"{problem.message}. {problem.recovery}", style="yellow")


def run_build(call: Invocation) -> None:
    args = call.args

    def announce(estimate: Estimate) -> bool:
        time, size = timedelta(seconds=round(estimate.seconds)), draw.size(estimate.size_bytes)
        call.output.note(f"Parts left: {estimate.parts:,}, in about {time} and {size}.")
        return not args.estimate

    with call.output.progress() as progress:
        collection = collections.find(call.kernel, args.name)
        result = collections.build(
            call.kernel,
            collection,
            profile=args.profile,
            model=args.model,
            params=dict(args.param),
            on_estimate=announce,
            progress=progress,
        )
        if not args.estimate:
            _prepare(call, collection, progress)
    for warning in result.warnings:
        call.output.note(warning, style="yellow")
    fetched = f", {result.fetched:,} fetched," if result.fetched else ""
    counts = f"{result.built:,} were built now{fetched} and {result.reused:,} earlier"
    parts, size = draw.counted(result.parts, "part"), draw.size(result.size_bytes)
    line = f"Of {parts}, {counts}. That takes {size}."
    call.output.show(result, lambda: draw.state("ok", line))


def run_remove(call: Invocation) -> None:
    collections.remove(call.kernel, name := call.args.name)
    line = f"Removed {name}. Its files were left."
    call.output.show({"name": name, "removed": True}, lambda: draw.state("ok", line))


def _show(call: Invocation, collection: Collection) -> None:
    with call.output.progress() as progress:
        held = collections.contents(call.kernel, collection, progress=progress)
    call.output.show(to_data(collection) | to_data(held), lambda: _view(collection, held))


def _view(collection: Collection, held: Contents) -> Panel:
    def short(path: str) -> str:
        return path.removeprefix(f"{collection.paths[0]}/") if len(collection.paths) == 1 else path

    rows = [
        (draw.state("ok", short(path)), draw.counted(n, "part")) for path, n in held.files.items()
    ]
    if (more := len(rows) - _MAX_FILES_DRAWN) > 0:
        rows[_MAX_FILES_DRAWN:] = [(draw.text((f"and {more:,} more files", "dim")), "")]
    rows += (
        (draw.state("warning", short(path)), f"skipped: {reason.replace(path, short(path))}")
        for path, reason in held.skipped.items()
    )
    rows += (
        (draw.state("warning", short(path)), " ".join(warnings))
        for path, warnings in held.warnings.items()
        if path not in held.skipped
    )
    return draw.panel(
        collection.name,
        *(draw.text((path, "dim")) for path in collection.paths),
        draw.table(rows),
        subtitle=f"{draw.counted(held.parts, 'part')}, {draw.size(held.text_bytes)} of text",
    )
