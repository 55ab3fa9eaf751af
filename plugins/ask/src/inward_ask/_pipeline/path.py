"""The one way from a question to its answer: find, respond, check."""

import inward
from inward_ask._events import Events
from inward_ask._pipeline.check import check
from inward_ask._pipeline.find import find
from inward_ask._pipeline.model import ModelResponder
from inward_ask._pipeline.respond import respond
from inward_ask._request import Request
from inward_ask._subjects import Subject


def answer(
    kernel: inward.Kernel,
    request: Request,
    subject: Subject,
    model: ModelResponder,
    progress: inward.Progress,
) -> Events:
    """`model` is the last responder."""
    evidence = find(kernel, request, subject, progress)
    draft = respond(request, evidence, model)
    yield from check(kernel, request, draft)
