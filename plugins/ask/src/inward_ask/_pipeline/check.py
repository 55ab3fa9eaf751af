"""The last step: each check sees the question, the evidence and the answer."""

from collections.abc import Callable
from contextlib import closing
from functools import partial

from attrs import evolve

import inward
from inward_ask._declarations import Check, declared
from inward_ask._events import MODEL, UNANSWERED, Ending, Events, Reply, Text, Verdict
from inward_ask._pipeline.evidence import Begun, Draft, Drafted, Evidence
from inward_ask._pipeline.support import supported
from inward_ask._request import Request
from inward_ask.retrieval._patience import Patient, described, patiently


def check(kernel: inward.Kernel, request: Request, draft: Draft) -> Events:
    # A hook that fails may have had a check that must not be passed by.
    checks, pieces = declared(kernel, Check, complete=True), []
    is_held = any(each.may_replace for each in checks)
    ahead: list[Patient[object]] = []
    with closing(draft):
        while not isinstance(event := next(draft), Drafted):
            if isinstance(event, Begun):
                ahead = _read_ahead(checks, request, event.evidence)
                continue
            pieces.append(event.text)
            if not is_held:
                yield event
            elif request.options.should_stop():
                break
    if not isinstance(event, Drafted) or (is_held and request.options.should_stop()):
        yield UNANSWERED  # half an answer may look harmless to a check
        return
    for work in ahead:
        work.outcome(event.evidence.progress)  # what has failed here fails again, and is then told
    judge = _judged_calls if event.ending.tool_calls else _judged
    text, ending = judge(checks, request, event, "".join(pieces))
    if is_held and text:
        yield Text(text)
    if ending.stand_in:
        yield Text(f"\n\nThat is in doubt. A second reader finds: {ending.stand_in}")
    yield ending


def _read_ahead(checks: list[Check], request: Request, evidence: Evidence) -> list[Patient[object]]:
    def begin(name: str, work: Callable[[Request, Evidence], object]) -> Patient[object]:
        key = evidence.context.kernel, f"check {name}"
        return Patient(key, lambda progress: work(request, evolve(evidence, progress=progress)))

    return [begin(each.name, each.read_ahead) for each in checks if each.read_ahead]


def _judged_calls(
    checks: list[Check], request: Request, drafted: Drafted, text: str
) -> tuple[str, Ending]:
    """A call is no answer, so it has no support. But its arguments must not pass a redactor by."""
    whole = "\n".join([text, *(call.arguments for call in drafted.ending.tool_calls)]).strip()
    judged, ending = _judged([c for c in checks if c.may_replace], request, drafted, whole)
    if any(verdict.outcome == "replaced" for verdict in ending.verdicts):
        return judged, evolve(ending, tool_calls=())
    return text, evolve(ending, support=None, support_reason=None, sources=())


def _judged(
    checks: list[Check], request: Request, drafted: Drafted, text: str
) -> tuple[str, Ending]:
    ending, evidence, basis = drafted
    reply = Reply(
        text, sources=ending.sources, found=ending.found, responder=ending.responder, basis=basis
    )
    verdicts, failures = list[Verdict](), []
    for each in checks:
        name, work = f"check {each.name}", partial(verdict_of, each, request, evidence, reply)
        outcome = patiently((evidence.context.kernel, name), work, evidence.progress)
        if (error := outcome.exception()) and each.may_replace:
            raise _withheld(name, error) from error
        if error:
            failures.append((name, error))
        elif (verdict := outcome.result()) and verdict.reply:
            reply = _without_queries_of(reply, verdict.reply)
            # The others were about a text that nobody will see, and may quote it.
            verdicts = [*(v for v in verdicts if v.outcome == "replaced"), verdict]
        elif verdict:
            verdicts.append(verdict)
    is_replaced = any(verdict.outcome == "replaced" for verdict in verdicts)
    tell = _kind_of if is_replaced else described
    # A replacing check has not seen what another check has read.
    if request.wants_json or request.options.tools or any(each.may_replace for each in checks):
        verdicts = [evolve(verdict, own=None) for verdict in verdicts]
    is_weak = bool(evidence.model and not evidence.model.is_strong) and reply.responder == MODEL
    return reply.text, evolve(
        supported(ending, reply, verdicts, is_weak=is_weak),
        collection=evidence.collection.name if evidence.collection else None,
        verdicts=tuple(evolve(verdict, reply=None, own=None) for verdict in verdicts),
        file_warnings=evidence.file_warnings,
        warnings=(
            *evidence.warnings,
            *ending.warnings,
            *(verdict.reason for verdict in verdicts if verdict.outcome == "doubted"),
            *(f"The answer went without the {name}. {tell(error)}" for name, error in failures),
        ),
    )


def _without_queries_of(old: Reply, new: Reply) -> Reply:
    """A query may have a cell's value, and a check from before there were queries leaves it in."""
    unseen = {source.query for source in old.sources}
    sources = [evolve(s, query=None) if s.query in unseen else s for s in new.sources]
    return evolve(new, sources=sources)


def verdict_of(
    judge: Check, request: Request, evidence: Evidence, reply: Reply, progress: inward.Progress
) -> Verdict | None:
    verdict = judge.judge(request, evolve(evidence, progress=progress), reply)
    if verdict is None:
        return None
    if not isinstance(verdict, Verdict):
        raise TypeError(f"it gave a {type(verdict).__name__}, not a verdict")
    if (verdict.outcome == "replaced") != bool(verdict.reply):
        raise ValueError("a verdict has a reply if, and only if, it says replaced")
    if verdict.reply and not judge.may_replace:
        raise ValueError("it replaced the answer, but was not declared with may_replace")
    return evolve(verdict, check=judge.name)


def _kind_of(error: BaseException) -> str:
    """Its message may quote what was to be held back."""
    return type(error).__name__


def _withheld(name: str, error: BaseException) -> inward.InwardError:
    return inward.InwardError(
        f"The answer is withheld, since the {name} failed with {_kind_of(error)}.",
        recovery="Run it again with INWARD_DEBUG=1 for the traceback; `inward plugins` says which "
        "distribution it comes from.",
        code="E_CHECK",
    )
