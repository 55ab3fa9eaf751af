"""`inward assistant …`, but for `chat`."""

from __future__ import annotations

import json
import threading
from argparse import Namespace
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import inward
from inward.cli import Invocation, draw
from inward.internalize import decode_text
from inward.storage import read_input
from inward_assistant._assistant import Assistant, report
from inward_assistant._definition import Definition
from inward_assistant._rounds import Rounds
from inward_assistant.rules import CONTRACT, Session

if TYPE_CHECKING:
    from rich.panel import Panel


def assistant_of(call: Invocation) -> Assistant:
    return Assistant(call.kernel, engine=call.args.engine)


def session_ids(call: Invocation) -> list[str]:
    """Those of the latest sessions, which an id may be cut short among."""
    return [session.id for session in assistant_of(call).sessions(limit=1000)]


def run_describe(call: Invocation) -> None:
    found = assistant_of(call).describe()
    state, *details = found["residency"].values()
    facts = {
        "residency": draw.text(draw.state(state), *((f" {d}", "dim") for d in details if d)),
        "workers": "unknown" if found["workers"] is None else found["workers"],
        "queue": found["task_queue"],
        "version": found["content_hash"],
        "inputs": ", ".join(found["input_schema"]["properties"]),
        "signals": ", ".join(signal["name"] for signal in found["signals"]),
        "queries": ", ".join(found["queries"]),
    }
    call.output.show(found, lambda: _panel(found["workflow_type"], facts))


def run_document(call: Invocation) -> None:
    wanted = call.args.hash
    text = Definition.shipped().text if wanted is None else assistant_of(call).document(wanted)
    if call.output.format == "json":
        call.output.show({"text": text})
    else:
        call.output.write(text)


def run_install(call: Invocation) -> int:
    result = assistant_of(call).install()
    call.output.show(result, lambda: _panel("Install", result))
    return int(result["outcome"] == "failed")


def run_deploy(call: Invocation) -> None:
    name = call.args.file
    definition = Definition.parse(decode_text(read_input(name), Path(name)), name=name)
    with call.output.progress() as progress:
        progress("Deploying")
        assistant_of(call).engine.deploy(definition)
    result = {
        "content_hash": definition.content_hash,
        "workflow_type": definition.content.workflow_type,
    }
    call.output.show(result, lambda: _panel("Deployed and routed", result))


def run_route(call: Invocation) -> None:
    result = {"routed_hash": assistant_of(call).route(call.args.hash)}
    call.output.show(result, lambda: _panel("Routed", result))


def run_versions(call: Invocation) -> None:
    assistant = assistant_of(call)
    catalog, own = assistant.catalog(), assistant.shipped.content_hash
    versions, routed = catalog.versions, catalog.routed
    result = [{"content_hash": v, "routed": v == routed, "shipped": v == own} for v in versions]
    rows = (
        (v, draw.state("routed") if v == routed else "", ("shipped" if v == own else "", "dim"))
        for v in versions
    )
    call.output.show(result, lambda: draw.panel("Versions", draw.table(rows)))


def run_start(call: Invocation) -> None:
    assistant = assistant_of(call)
    session = start_session(assistant, call.args, " ".join(call.args.words))
    _show(call, session, assistant.warnings(session))


def run_continue(call: Invocation) -> None:
    args, assistant = call.args, assistant_of(call)
    flags = {
        CONTRACT["message_field"]: " ".join(args.words),
        CONTRACT["end_field"]: args.end,
    }
    session = assistant.signal(args.id, CONTRACT["continue_signal"], _with_json(args.input, flags))
    _show(call, session, assistant.warnings(session))


def run_status(call: Invocation) -> None:
    _show(call, assistant_of(call).session(call.args.id))


def run_list(call: Invocation) -> None:
    sessions = assistant_of(call).sessions(limit=call.args.limit)
    rows = (
        ((s.id, draw.ACCENT), draw.state(s.phase), str(s.round), s.workspace_path or "scratch")
        for s in sessions
    )
    headers = "session", "phase", ">round", "folder"
    call.output.show(
        list(map(report, sessions)),
        lambda: draw.panel("Sessions", draw.table(rows, headers=headers)),
    )


def run_worker(call: Invocation) -> None:
    from inward_assistant._journal import Journal

    args, assistant, journal = call.args, assistant_of(call), Journal(call.kernel, call.output.note)
    outcome, queue = install_or_fail(assistant), assistant.shipped.content.task_queue
    with suppress(KeyboardInterrupt), ExitStack() as stack:
        if args.metrics_port is not None:
            url = stack.enter_context(journal.serving(args.metrics_host, args.metrics_port))
            call.output.note(f"Metrics are at {url}")
        call.output.note(f"Serving the queue {queue} (install: {outcome}).")
        stack.enter_context(working(assistant, Rounds(call.kernel, on_event=journal.add))).result()


@contextmanager
def working(
    assistant: Assistant, rounds: Rounds, *, only: str | None = None
) -> Iterator[Future[None]]:
    """A worker on a thread of its own, so that a signal stops it between two tokens."""
    stop = threading.Event()
    with rounds, ThreadPoolExecutor(1) as pool:
        try:
            yield pool.submit(assistant.work, rounds, stop, only=only)
        finally:
            stop.set()


def install_or_fail(assistant: Assistant) -> str:
    result = assistant.install()
    if result["outcome"] == "failed":
        raise inward.InwardError(
            f"The assistant cannot be installed: {result['reason']}",
            recovery="Then try again.",
            code="E_ENGINE",
        )
    return str(result["outcome"])


def objective_of(args: Namespace) -> str:
    return str(
        " ".join(args.words) or _with_json(args.input, {}).get(CONTRACT["objective_input"], "")
    )


def start_session(assistant: Assistant, args: Namespace, objective: str) -> Session:
    flags = {CONTRACT["objective_input"]: objective, CONTRACT["repo_path_input"]: args.repo}
    return assistant.start(_with_json(args.input, flags), model=args.model, profile=args.profile)


def _with_json(text: str | None, flags: Mapping[str, object]) -> dict[str, Any]:
    try:
        return {**json.loads(text or "{}"), **{key: value for key, value in flags.items() if value}}
    except (ValueError, TypeError, RecursionError):
        raise inward.UsageError(
            "--input is no JSON object.", recovery="Check its quoting."
        ) from None


def _show(call: Invocation, session: Session, warnings: Sequence[str] = ()) -> None:
    call.output.show(report(session, warnings), lambda: _session_view(session))
    for line in warnings:
        call.output.note(line, style="yellow")


def _session_view(session: Session) -> Panel:
    reply = session.last_reply
    facts = {
        "phase": draw.state(session.phase),
        "round": f"{session.round}, {len(session.pending)} pending",
        "node": session.node,
        "notice": session.notice,
        "disposition": session.disposition,
        "last reply": draw.lines(map(draw.text, reply.split("\n"))) if reply else None,
    }
    return _panel(session.id, facts)


def _panel(title: str, facts: Mapping[str, Any]) -> Panel:
    rows = (
        ((name, draw.ACCENT), str(v) if isinstance(v, int) else v)
        for name, v in facts.items()
        if v is not None
    )
    return draw.panel(title, draw.table(rows))
