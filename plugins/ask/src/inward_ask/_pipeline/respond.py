"""The second step: the first responder that takes the question. The last one is the model."""

from functools import partial

from attrs import evolve

import inward
from inward_ask._declarations import Responder, declared
from inward_ask._events import Reply, Text
from inward_ask._passages import lacking
from inward_ask._pipeline.evidence import Draft, Drafted, Evidence
from inward_ask._pipeline.model import ModelResponder
from inward_ask._request import Request
from inward_ask.retrieval._patience import described, patiently

DECLINED = "declined"
"""Stands for the responder's name if nobody answered."""


def respond(request: Request, evidence: Evidence, model: ModelResponder) -> Draft:
    reply, evidence = consult(request, evolve(evidence, model=model if model.can_write else None))
    if reply is None:
        yield from model(evidence)
        return
    yield Text(reply.text)
    sources = tuple(reply.sources)
    ending = evolve(
        model.last_written, sources=sources, found=reply.found, responder=reply.responder
    )
    yield Drafted(ending, evidence, reply.basis)


def consult(request: Request, evidence: Evidence) -> tuple[Reply | None, Evidence]:
    """The reply that spares the model, if there is one; and the evidence from here on."""
    kernel = evidence.context.kernel
    if request.is_aside:
        return None, evidence.set_aside()
    if request.options.tools or request.has_tool_result:  # only the model knows what to do then
        aside = evidence.set_aside("The documents say nothing on this.")
        return None, evidence if evidence.found else evolve(aside, found=request.has_tool_result)
    for responder in () if request.wants_json else declared(kernel, Responder):
        name, work = (
            f"responder {responder.name}",
            partial(response_of, responder, request, evidence),
        )
        outcome = patiently((kernel, name), work, evidence.progress)
        if error := outcome.exception():
            warning = f"The question went without the {name}. {described(error)}"
            evidence = evolve(evidence, warnings=(*evidence.warnings, warning))
        elif isinstance(response := outcome.result(), Reply):
            return response, evidence
        elif response:
            evidence = evolve(response, progress=evidence.progress)
            break
    is_answerable = evidence.has_text and (evidence.found or request.force or request.wants_json)
    return None if is_answerable or not evidence.collection else _declined(evidence), evidence


def response_of(
    responder: Responder, request: Request, evidence: Evidence, progress: inward.Progress
) -> Reply | Evidence | None:
    response = responder.respond(request, evolve(evidence, progress=progress))
    if isinstance(response, str):
        response = Reply(response)
    if not isinstance(response, Reply | Evidence | None):
        raise TypeError(f"it gave a {type(response).__name__}, not a reply or evidence")
    if isinstance(response, Evidence) and evidence.passages and not response.has_text:
        raise ValueError("it gave evidence without a passage")
    return evolve(response, responder=responder.name) if isinstance(response, Reply) else response


def _declined(evidence: Evidence) -> Reply:
    name = evidence.collection and evidence.collection.name
    text = f"Nothing in {name} matches that question. Try words that its files use."
    if evidence.passages:
        text = f"Nothing in {name} answers that question.{lacking(evidence.absent)}"
    return Reply(
        text,
        sources=[passage.source for passage in evidence.passages],
        found=False,
        responder=DECLINED,
    )
