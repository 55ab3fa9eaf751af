"""`inward internalize create | attach | detach | inspect`."""

from __future__ import annotations

from argparse import ArgumentParser
from typing import TYPE_CHECKING

from inward import internalize
from inward._support.text import timestamp
from inward.cli import Invocation, add_encoding_option, add_param_option, draw, offer_artifacts
from inward.documents import Document
from inward.internalize._attachments import DEFAULT_LEASE_SECONDS
from inward.internalize._records import DEFAULT_TOOL, DEFAULT_TOOLS

if TYPE_CHECKING:
    from rich.console import RenderableType
    from rich.panel import Panel


def configure_create(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--source", required=True, metavar="FILE", help="the document")
    add_encoding_option(parser)
    add("--model", help="the model that it is for; optional if the profile has a default")
    add("--profile", help="the internalizer (default: an empty adapter)")
    add("--ttl", type=int, default=0, metavar="SECONDS", help="its lifetime (default: 0, for ever)")
    add("--scope", action="append", default=[], metavar="A,B", help="allowed uses (default: qa)")
    add_param_option(parser)
    add(
        "--permit-tool",
        action="append",
        default=[],
        metavar="TOOL",
        help=f"who may lease it; * admits any (default: {', '.join(DEFAULT_TOOLS)})",
    )


def run_create(call: Invocation) -> None:
    args = call.args
    with call.output.progress() as progress:
        document = Document(call.kernel, args.source, encoding=args.encoding, progress=progress)
        result = internalize.create(
            call.kernel,
            document,
            model=args.model,
            profile=args.profile,
            ttl=args.ttl,
            scopes=args.scope,
            params=dict(args.param),
            permitted_tools=args.permit_tool,
            progress=progress,
        )
    for warning in document.warnings if document.was_read else ():
        call.output.note(f"{document.path.name}: {warning}", style="yellow")
    if result.rebuild_reason:
        call.output.note(f"Rebuilt: {result.rebuild_reason}", style="yellow")
    for warning in result.warnings:
        call.output.note(warning, style="yellow")
    made = "fetched" if result.fetched else "rebuilt" if result.rebuild_reason else "created"
    outcome = "cache hit" if result.cache_hit else made
    call.output.show(
        result, lambda: draw.panel(result.artifact_id, _facts(result.manifest), subtitle=outcome)
    )


def configure_inspect(parser: ArgumentParser) -> None:
    offer_artifacts(parser.add_argument("--id", required=True, help="the artifact"))


def run_inspect(call: Invocation) -> None:
    result = internalize.inspect(call.kernel, call.args.id)
    call.output.show(result, lambda: _inspect_view(result))
    if call.output.format == "json":  # the format has no key for them
        for problem in result.problems:
            call.output.note(problem)


def configure_detach(parser: ArgumentParser) -> None:
    configure_inspect(parser)
    parser.add_argument("--session", required=True, help="the session that holds the lease")


def run_detach(call: Invocation) -> None:
    result = internalize.detach(call.kernel, call.args.id, session=call.args.session)
    line = f"Detached {result.artifact_id} from {result.session_id}."
    call.output.show(result, lambda: draw.state("ok", line))


def configure_attach(parser: ArgumentParser) -> None:
    configure_detach(parser)
    parser.add_argument("--tool", default=DEFAULT_TOOL, help="who uses it (default: %(default)s)")
    parser.add_argument(
        "--lease-seconds",
        type=int,
        default=DEFAULT_LEASE_SECONDS,
        metavar="N",
        help="the length of the lease (default: %(default)s)",
    )


def run_attach(call: Invocation) -> None:
    args = call.args
    result = internalize.attach(
        call.kernel, args.id, session=args.session, tool=args.tool, lease_seconds=args.lease_seconds
    )
    line = (
        f"Attached {result.artifact_id} to {result.session_id} until "
        f"{timestamp(result.lease_expires_at)} (source {result.source_verification})."
    )
    call.output.show(result, lambda: draw.state("ok", line))


def _facts(manifest: internalize.Manifest) -> RenderableType:
    contract = manifest.capabilities_contract
    facts = {
        "source": manifest.source_path,
        "model": manifest.base_model_id,
        "profile": f"{manifest.internalizer_profile} {manifest.internalizer_version} "
        f"({manifest.adapter_format}, {manifest.replay_recipe.mode})",
        **{f"  {key}": str(value) for key, value in manifest.chunking_params.items()},
        **({"made by": manifest.origin[1]} if manifest.origin else {}),
        "created": timestamp(manifest.created_at),
        "expires": timestamp(manifest.expires_at) if manifest.expires_at else "never",
        "scopes": ", ".join(contract.allowed_scopes),
        "tools": ", ".join(contract.permitted_tools),
    }
    return draw.table(((name, draw.ACCENT), value) for name, value in facts.items())


def _inspect_view(result: internalize.InspectResult) -> Panel:
    found = result.integrity
    checks = {
        "adapter": found.adapter_hash_valid,
        "manifest": found.manifest_consistent,
        "replay claim": found.replayable_claim_valid,
        "unexpired": not found.expired,
    }
    source = {"verified": "ok", "mismatch": "error"}.get(found.source_verification, "warning")
    marks = [draw.state(source, f"source {found.source_verification}")]
    marks += (draw.state("ok" if holds else "error", name) for name, holds in checks.items())
    return draw.panel(
        result.artifact_id,
        _facts(result.manifest),
        "",
        draw.text("   ").join(marks),
        *(draw.text((problem, "red")) for problem in result.problems),
        subtitle=result.status,
    )
