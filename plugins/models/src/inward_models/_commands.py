"""`inward models …`."""

from __future__ import annotations

from pathlib import PurePath
from typing import TYPE_CHECKING

import inward
import inward_models as models
from inward.cli import Invocation, draw
from inward.storage import parse_record, read_input, read_input_records
from inward_models._registry import lookup
from inward_models._trust import Trust, parse_hash, read_trust

if TYPE_CHECKING:
    from rich.panel import Panel

_SHORT_ID = 12


def run_discover(call: Invocation) -> None:
    found = models.discover(call.kernel)
    rows = (
        (
            (d.name, draw.ACCENT),
            d.format or "",
            "" if d.size_bytes is None else draw.size(d.size_bytes),
            (d.problem, "yellow") if d.problem else d.adopted_as or ("-", "dim"),
        )
        for d in found
    )
    headers, empty = ("model", "format", ">size", "adopted as"), "none in either store"
    call.output.show(
        found, lambda: draw.panel("On disk", draw.table(rows, headers=headers, empty=empty))
    )


def run_adopt(call: Invocation) -> int:
    args = call.args
    with call.output.progress() as progress:
        report = models.adopt(
            call.kernel,
            args.what,
            name=args.name,
            redistributable=args.redistributable,
            progress=progress,
        )
    return _show(call, report)


def run_list(call: Invocation) -> None:
    reports = models.list_models(call.kernel)
    call.output.show(reports, lambda: _list_view(reports))


def run_verify(call: Invocation) -> int:
    with call.output.progress() as progress:
        report = models.verify(call.kernel, call.args.name, mode=call.args.mode, progress=progress)
    return _show(call, report)


def run_hide(call: Invocation, *, hidden: bool = True) -> None:
    models.hide(call.kernel, call.args.name, hidden=hidden)
    _show(call, models.verify(call.kernel, call.args.name, mode="stat"))


def run_unhide(call: Invocation) -> None:
    run_hide(call, hidden=False)


def run_forget(call: Invocation) -> None:
    models.forget(call.kernel, name := call.args.name)
    line = f"Forgot {name}. Its files were left."
    call.output.show({"name": name, "forgotten": True}, lambda: draw.state("ok", line))


def run_export(call: Invocation) -> None:
    call.output.show(models.export(call.kernel, call.args.name))


def run_import(call: Invocation) -> int:
    args, recovery = call.args, "Give what `inward models export` printed."
    signed = parse_record(read_input(args.file), models.Export, path=args.file, recovery=recovery)
    with call.output.progress() as progress:
        report = models.import_model(
            call.kernel, signed, args.root, name=args.name, progress=progress
        )
    _show(call, report)
    return int(report.state == "refused")  # files and trust may well come later


def run_trust(call: Invocation) -> None:
    key = call.args.key
    known = read_trust(call.kernel) if key is None else models.trust(call.kernel, key)
    call.output.show(known, lambda: _trust_view(known))


def run_revoke(call: Invocation) -> None:
    entry = lookup(call.kernel, call.args.value)
    value = entry.signed.manifest.id if entry else parse_hash(call.args.value)
    known = models.revoke(call.kernel, value, undo=call.args.undo)
    call.output.show(known, lambda: _trust_view(known))
    revoked = [r.name for r in models.list_models(call.kernel) if r.state == "revoked"]
    call.output.note(f"Revoked models on this node: {', '.join(revoked) or 'none'}.")


def run_place(call: Invocation) -> int:
    files = call.args.nodes
    stems = [PurePath(file).name.removesuffix(".json") for file in files]
    names = stems if len(set(stems)) == len(stems) else files
    nodes = {n: read_input_records(f, inward.Capability) for n, f in zip(names, files, strict=True)}
    result = models.place(
        call.kernel, call.args.name, nodes, allow_transfer=call.args.allow_transfer
    )
    verdict = {"run": "Run at {}. ", "fetch": "Fetch to {}, and run there. "}.get(
        result.decision, ""
    )
    line = verdict.format(result.node) + result.reason
    call.output.show(result, lambda: draw.state("ok" if result.node else "error", line))
    return 0 if result.node else 1


def _show(call: Invocation, report: models.ModelReport) -> int:
    call.output.show(report, lambda: _report_view(report))
    if report.reason:
        call.output.note(f"{report.name} is {report.state}: {report.reason}. {report.recovery}")
    return int(report.state != "ready")


def _report_view(report: models.ModelReport) -> Panel:
    marks = [report.tier, report.hidden and "hidden", report.redistributable and "redistributable"]
    facts = {
        "state": draw.state(report.state),
        "id": draw.text(str(report.id)),
        "root": draw.text(str(report.root), (f" ({', '.join(m for m in marks if m)})", "dim")),
        "signer": draw.text(str(report.signer)),
    }
    files = (
        (
            draw.state(
                "error" if file.path in report.bad_files else "absent" if report.detached else "ok",
                file.path,
            ),
            (file.role, "dim"),
            draw.size(file.size),
            (file.blake3[:_SHORT_ID], "dim"),
        )
        for file in report.files
    )
    return draw.panel(
        report.name,
        draw.table(((name, draw.ACCENT), value) for name, value in facts.items()),
        "",
        draw.table(files, headers=("file", "role", ">size", "BLAKE3")),
        subtitle=str(report.format),
    )


def _list_view(reports: list[models.ModelReport]) -> Panel:
    rows = (
        (
            draw.text((r.name, draw.ACCENT), (" hidden" if r.hidden else "", "dim")),
            draw.state(r.state),
            ((r.id or "")[:_SHORT_ID], "dim"),
            r.format or "",
            "" if r.size_bytes is None else draw.size(r.size_bytes),
            r.tier or "",
        )
        for r in reports
    )
    headers = "model", "state", "id", "format", ">size", "tier"
    return draw.panel(
        "Models",
        draw.table(rows, headers=headers, empty="none yet; see `inward models discover`"),
        *(
            draw.text((f"{r.name}: ", "bold"), f"{r.reason}. ", (r.recovery, "dim"))
            for r in reports
            if r.reason
        ),
    )


def _trust_view(known: Trust) -> Panel:
    rows = [
        (draw.state("ok", "this node" if key == known.node_key else "pinned"), key)
        for key in known.pinned
        if key not in known.revoked
    ]
    rows += ((draw.state("revoked"), value) for value in known.revoked)
    return draw.panel("Trust", draw.table(rows, empty="no key yet; the first adoption makes one"))
