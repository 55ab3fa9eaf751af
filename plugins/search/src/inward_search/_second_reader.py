"""The check: a span model reads the same passages, and its answer is compared with the model's."""

import re
from pathlib import Path
from typing import NamedTuple

from blake3 import blake3

from inward.storage import write_file
from inward_ask import Evidence, Reply, Request, Verdict, agreement
from inward_ask.retrieval import Passage, quote_at
from inward_search._encoder import load
from inward_search._languages import is_foreign
from inward_search._settings import settings_of
from inward_search._spans import span_in

# The scores are the default model's, and were chosen on half of each set in docs/benchmarks.md.
_CONFIRMS, _STANDS_IN, _SURE = 0.0, 3.0, 9.0
_MOST = 0.5
_PASSAGES = 2
_AROUND = 300  # characters to each side of a quote
_LONGEST_QUESTION = 300
_ASKS = re.compile(r"(?i)\b(?:who|whom|whose|what|when|where|which|how)\b")
_WANTS_NO_SPAN = re.compile(
    r"(?i)\W*(?:how (?:to|do|does|can|should|would)|is|are|can|do|does|did|was|were|should"
    r"|summari[sz]e|explain|describe|list|write|compare)\b"
)
_NOT_CONFIRMED = "The second reader does not confirm it."


class _Finding(NamedTuple):
    text: str
    score: float
    passage: Passage
    position: int


def read_ahead(request: Request, evidence: Evidence) -> None:
    """Not the first time, so that the download is announced after the answer and not inside it."""
    if _mark(evidence).exists():
        _findings(request, evidence)


def judge(request: Request, evidence: Evidence, reply: Reply) -> Verdict | None:
    if reply.responder != "model" or not (reply.found and reply.text):
        return None
    judged = [
        (finding, share)
        for finding in _findings(request, evidence)
        if (share := agreement(reply.text, finding.text, request.question)) is not None
    ]
    if not judged:
        return Verdict(
            "unchecked", "The second reader takes only questions of fact on English prose."
        )
    (best, share), *_ = judged
    own = Reply(best.text, sources=[quote_at(best.passage, best.position).source])
    if share > _MOST and best.score >= _CONFIRMS:
        return Verdict("confirmed", "A second reader finds the same answer.", own=own)
    if any(share for _, share in judged) or not _ASKS.search(request.question):
        return Verdict("unchecked", _NOT_CONFIRMED)
    is_fit = best.score >= _STANDS_IN and _is_of_the_kind_asked(best.text, request.question)
    if evidence.model and evidence.model.is_strong:  # it is right more often than the reader
        if is_fit and best.score >= _SURE:
            return Verdict("doubted", "A second reader is sure of another answer.")
        return Verdict("unchecked", _NOT_CONFIRMED, own=own if is_fit else None)
    if is_fit:
        return Verdict("doubted", "A second reader finds another answer.", own=own)
    return Verdict("doubted", "A second reader does not find that answer in the passages.")


def _is_of_the_kind_asked(span: str, question: str) -> bool:
    return any(map(str.isalpha, span)) or not re.search(r"(?i)\b(?:who|where)\b", question)


def _findings(request: Request, evidence: Evidence) -> list[_Finding]:
    """The surest first."""
    question = request.question
    if evidence.brief or evidence.footnote or request.wants_json or not _is_factual(question):
        return []
    if request.has_tool_result:  # the answer may rest on what that gave
        return []
    nearest = evidence.nearest(question)[:_PASSAGES]
    prose = [p for p in nearest if not (p.table_header or is_foreign(p.text))]
    if not prose or prose[0] is not nearest[0]:
        return []
    name = settings_of(evidence.context).reader
    if not (is_known := (mark := _mark(evidence)).exists()):
        request.options.announce(
            f"A second reader checks the answers. Its model {name} is downloaded once, which takes "
            'some hundred MB. To do without it, set reader = "" under [search] in config.toml.'
        )
    encoder = load(evidence.context.kernel, name, evidence.progress, task="read")
    if not is_known:
        write_file(mark, b"")
    findings = []
    for passage in prose:
        start, text = _window(passage)
        span = span_in(encoder, question, text)
        words = " ".join(text[span.start : span.end].split())
        findings.append(_Finding(words, span.score, passage, start + span.start))
    return sorted(findings, key=lambda finding: -finding.score)


def _is_factual(question: str) -> bool:
    is_unfit = _WANTS_NO_SPAN.match(question) or is_foreign(question)
    return 0 < len(question) <= _LONGEST_QUESTION and not is_unfit


def _window(passage: Passage) -> tuple[int, str]:
    """The quote and what surrounds it, in whole words, with its place in the passage."""
    at = max(passage.text.find(passage.quote), 0)
    start = passage.text.rfind(" ", 0, max(at - _AROUND, 0)) + 1
    end = passage.text.find(" ", at + len(passage.quote) + _AROUND)
    return start, passage.text[start : end if end > 0 else None].replace("\n", " ")


def _mark(evidence: Evidence) -> Path:
    name = settings_of(evidence.context).reader
    return evidence.context.home / "told" / f"reader-{blake3(ascii(name).encode()).hexdigest(8)}"
