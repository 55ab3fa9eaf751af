"""A model that reads a table's rows as text cannot be trusted to count or add them."""

from inward_ask._events import MODEL, Reply, Verdict
from inward_ask._pipeline.evidence import Evidence
from inward_ask._request import Request
from inward_ask._tables.finding import asks_to_compute


def sums(request: Request, evidence: Evidence, reply: Reply) -> Verdict | None:
    if reply.responder != MODEL or not reply.found or evidence.brief:
        return None
    if (
        evidence.collection and evidence.document
    ):  # a responder has handed its profile the whole file
        return None
    if any(asks_to_compute(request.question, p) for p in evidence.nearest(request.question)[:1]):
        return Verdict("doubted", "The model worked that out from a table's rows, with no query.")
    return None
