"""`inward share …`."""

import re
from argparse import ArgumentParser
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from rich.text import Text

import inward
from inward import internalize
from inward.cli import Invocation, draw, offer_artifacts, offer_names
from inward.documents import Document
from inward.internalize import Artifact, CreateResult, NotFetchedError
from inward_ask import Subject, add_recipe_options, collections, find_subject
from inward_ask.collections import Collection
from inward_ask.retrieval import prepare
from inward_models import check_signer
from inward_share._bundles import export, import_file
from inward_share._pushing import Pushed, first_notice, push
from inward_share._store import Store
from inward_share._supplier import has_failed


def _add_collection(parser: ArgumentParser, what: str) -> None:
    argument = parser.add_argument("--collection", metavar="NAME", help=what)
    offer_names(argument, lambda call: [c.name for c in collections.list_collections(call.kernel)])


def configure_push(parser: ArgumentParser) -> None:
    offer_artifacts(parser.add_argument("ids", nargs="*", metavar="ID", help="artifacts"))
    _add_collection(parser, "every part of it that is built")
    parser.add_argument("--force", action="store_true", help="replace a copy that is there")


def run_push(call: Invocation) -> None:
    kernel, store, force = call.kernel, Store(call.kernel), call.args.force
    with call.output.progress() as progress:
        artifacts, _ = _chosen(call, progress)
    if notice := first_notice(kernel, store):
        call.output.note(notice, style="yellow")
    with call.output.progress() as progress:
        pushed: list[Pushed] = []
        for artifact in artifacts:
            progress("Pushing", len(pushed), len(artifacts), unit="artifacts")
            key = internalize.content_key(kernel, artifact)
            pushed.append(push(kernel, store, artifact, key, force=force))
    new = [item for item in pushed if item.uploaded]
    size = draw.size(sum(item.size_bytes for item in new))
    line = f"Pushed {len(new):,} to {store.name} ({size})."
    if there := len(pushed) - len(new):
        line += f" Already there: {there:,}."
    call.output.show(pushed, lambda: draw.stack(draw.state("ok", line), _pin(pushed[0].signer)))


def configure_pull(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--source", nargs="+", action="extend", metavar="PATH", help="files, folders"
    )
    _add_collection(parser, "every part of it")
    add_recipe_options(parser)


def run_pull(call: Invocation) -> int:
    """A part that nobody has pushed is no failure, but one that could not be fetched is."""
    kernel, args, store = call.kernel, call.args, Store(call.kernel)
    store.related("0" * 64)  # so that a store that is down is an error, and not a warning
    counts, warnings = dict.fromkeys(("fetched", "present", "missing"), 0), dict[str, None]()
    with call.output.progress() as progress:
        subject = find_subject(
            kernel,
            source=args.source,
            collection=args.collection,
            profile=args.profile,
            model=args.model,
            params=dict(args.param),
            progress=progress,
        )
        for document in _documents(kernel, subject, progress):
            try:
                made = subject.recipe.create(kernel, document, inward.no_progress, may_build=False)
                counts["fetched" if made.fetched else "present"] += 1
            except NotFetchedError as error:
                counts["missing"] += 1
                warnings |= dict.fromkeys(error.warnings)
    for warning in warnings:
        call.output.note(warning, style="yellow")
    line = "Fetched {fetched:,}; {present:,} were here, and {missing:,} must be read.".format(
        **counts
    )
    call.output.show(counts, lambda: draw.state("warning" if counts["missing"] else "ok", line))
    return int(has_failed(kernel) and counts["missing"] > 0)


def run_list(call: Invocation) -> None:
    store = Store(call.kernel)
    found = store.everything()
    trusted = {signer for signer in {s.signer for s in found} if _is_trusted(call.kernel, signer)}
    rows = (
        (
            (s.key[:12], draw.ACCENT),
            draw.size(s.size_bytes),
            f"{s.pushed_at:%Y-%m-%d %H:%M}",
            draw.state("ok" if s.signer in trusted else "untrusted", s.signer[:12]),
        )
        for s in found
    )
    headers = "content key", ">size", "pushed (UTC)", "signer"
    total = draw.size(sum(s.size_bytes for s in found))
    call.output.show(
        [s._asdict() | {"trusted": s.signer in trusted} for s in found],
        lambda: draw.panel(store.name, draw.table(rows, headers=headers), subtitle=total),
    )


def configure_remove(parser: ArgumentParser) -> None:
    what = "local artifacts, or content keys from `inward share list`"
    parser.add_argument("ids", nargs="*", metavar="ID", help=what)
    _add_collection(parser, "every part of it that is built here")


def run_remove(call: Invocation) -> None:
    kernel, args, store = call.kernel, call.args, Store(call.kernel)
    starts = [name for name in args.ids if not name.startswith("int_")]
    keys = [_whole_key(start, store) for start in starts]
    if (ids := [name for name in args.ids if name not in starts]) or not keys or args.collection:
        args.ids = ids
        keys += (internalize.content_key(kernel, a) for a in _chosen(call, inward.no_progress)[0])
    doomed = [s for key in dict.fromkeys(keys) for s in store.related(key) if s.key == key]
    for stored in doomed:
        store.delete(stored)
    line = f"Removed {len(doomed):,} from {store.name}. Nodes keep what they have fetched."
    call.output.show({"removed": [s._asdict() for s in doomed]}, lambda: draw.state("ok", line))


def configure_export(parser: ArgumentParser) -> None:
    offer_artifacts(parser.add_argument("id", nargs="?", metavar="ID", help="an artifact"))
    _add_collection(parser, "its files, index, vectors and built parts")
    parser.add_argument("-o", "--output", required=True, type=Path, metavar="FILE")


def run_export(call: Invocation) -> None:
    call.args.ids = [call.args.id] if call.args.id else []
    with call.output.progress() as progress:
        artifacts, collection = _chosen(call, progress)
        if collection:  # so that its vectors are whole, and none is of a deleted file
            prepare(call.kernel, collection, progress=progress)
        progress("Writing")
        result = export(call.kernel, artifacts, collection, call.args.output.absolute())
    line = f"Wrote {result.path} ({draw.size(result.size_bytes)}). It holds the documents."
    call.output.show(result, lambda: draw.stack(draw.state("ok", line), _pin(result.signer)))


def configure_import(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("file", type=Path, metavar="FILE", help="what `inward share export` wrote")
    add("--into", type=Path, metavar="DIR", help="for its documents (default: in the home)")
    add("--name", help="of the collection (default: the name that it had)")
    add("--model", help="its model, if that has another name here")


def run_import(call: Invocation) -> None:
    args = call.args
    with call.output.progress() as progress:
        result = import_file(
            call.kernel,
            args.file,
            into=args.into,
            name=args.name,
            model=args.model,
            progress=progress,
        )
    if result.unused:
        call.output.note(
            f"Parts that differ here, and will be read: {result.unused:,}.", style="yellow"
        )
    what = (
        f"--collection {result.collection}"
        if result.collection
        else f"--id {result.artifact_ids[0]}"
    )
    call.output.show(result, lambda: draw.state("ok", f"Imported. Try: inward ask {what} QUESTION"))


def _chosen(
    call: Invocation, progress: inward.Progress
) -> tuple[list[Artifact], Collection | None]:
    """The artifacts that the arguments name, each verified."""
    kernel, ids, name = call.kernel, call.args.ids, call.args.collection
    if bool(ids) == bool(name):
        raise inward.UsageError("Name artifacts, or one --collection.", recovery="See --help.")
    if ids:
        return [internalize.verify(kernel, artifact_id) for artifact_id in ids], None
    subject, artifacts, missing = find_subject(kernel, collection=name, progress=progress), [], 0
    for document in _documents(kernel, subject, progress):
        try:
            made = _already_made(kernel, subject, document)
            artifacts.append(internalize.verify(kernel, made.artifact_id))
        except NotFetchedError:
            missing += 1
    advice = f"Run `inward collections build {name}`."
    if not artifacts:
        raise inward.InwardError(
            f"No part of {name} is built.", recovery=advice, code="E_NOT_BUILT"
        )
    if missing:
        call.output.note(f"Parts that are not built, and left out: {missing:,}. {advice}")
    return artifacts, collections.find(kernel, name)


def _already_made(kernel: inward.Kernel, subject: Subject, document: Document) -> CreateResult:
    recipe = subject.recipe
    return internalize.create(
        kernel,
        document,
        model=recipe.model,
        profile=recipe.profile.name,
        params=recipe.params,
        suppliers=(),
        may_build=False,
    )


def _documents(
    kernel: inward.Kernel, subject: Subject, progress: inward.Progress
) -> Iterator[Document]:
    if isinstance(subject.what, Collection):
        yield from collections.part_documents(kernel, subject.what, progress=progress)
    elif isinstance(subject.what, Document):
        yield subject.what


def _whole_key(start: str, store: Store) -> str:
    if re.fullmatch("[0-9a-f]{64}", start):
        return start
    if len(keys := {s.key for s in store.everything() if start and s.key.startswith(start)}) != 1:
        raise inward.UsageError(
            f"{len(keys) or 'No'} keys in the store start with {start!r:.80}.",
            recovery="See `inward share list`.",
        )
    return keys.pop()


def _is_trusted(kernel: inward.Kernel, signer: str) -> bool:
    with suppress(inward.InwardError):
        check_signer(kernel, signer)
        return True
    return False


def _pin(signer: str) -> Text:
    return draw.lines(
        [
            draw.text(("Other nodes accept it after:", "dim")),
            draw.text(f"inward models trust {signer}"),
        ]
    )
