"""After the answer: the quote from a single document, and quotations that the text lacks."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence

from attrs import evolve

from inward.documents import Document
from inward.internalize import Message
from inward_ask._pipeline.briefing import briefed
from inward_ask._pipeline.evidence import Evidence
from inward_ask._questions import questions_in
from inward_ask._streams import Ending
from inward_ask.collections import Source
from inward_ask.collections import _words as words
from inward_ask.collections._definition import DEFAULT_PART_BYTES
from inward_ask.collections._placing import parts_of
from inward_ask.retrieval._matching import word_scores
from inward_ask.retrieval._quoting import Quote, best_sentences, sentences_in

_MAX_QUOTED_CHARACTERS = 2_000_000  # no model's window holds more
_ANSWER_SHARE = 0.5
_QUOTATION = re.compile(
    r'"([^"\n]+)"|\u201c([^\u201d]+)\u201d|\u201e([^\u201c]+)\u201c'
    r"|\u00ab([^\u00bb]+)\u00bb|\u300c([^\u300d]+)\u300d"
)
_CODE = re.compile(r"```.*?(?:```|$)|`[^`\n]*`", re.DOTALL)
_OMISSION = re.compile(r"\.\.\.|\u2026|\[[^]]*\]")


def with_evidence(
    ending: Ending, evidence: Evidence, messages: Sequence[Message], answer: str
) -> Ending:
    """The ending of the model's `answer`, with its sources and all warnings."""
    what, warnings = evidence.what, evidence.warnings + ending.warnings
    sources = ending.sources or tuple(quote.source for quote in evidence.quotes)
    if isinstance(what, Document):
        text = evidence.part.text if evidence.part else what.text
        if not evidence.part:
            sources = _source_in(what, "".join(questions_in(messages)[-1:]), answer)
        told = (message.content for message in briefed(messages, evidence.quotes))
        warnings += tuple(_invented_quotations(answer, [text, *told]))
    return evolve(ending, sources=sources, found=evidence.found, warnings=warnings)


def _source_in(document: Document, question: str, answer: str) -> tuple[Source, ...]:
    """By words alone, so that the answer waits for no reranker. Empty if no sentence has any."""
    if len(document.text) > _MAX_QUOTED_CHARACTERS:
        return ()
    parts = parts_of(document, document.path.name, DEFAULT_PART_BYTES, [])
    placed = [(part, sentence) for part in parts for sentence in sentences_in(part)]
    texts, asked = [sentence.text for _, sentence in placed], words.terms(question)
    said = [term for term in words.terms(answer) if term not in asked]
    pairs = zip(word_scores(asked, texts), word_scores(said, texts), strict=True)
    scores = [own + _ANSWER_SHARE * echoed for own, echoed in pairs]
    if not any(scores):
        return ()
    part, _ = placed[scores.index(max(scores))]
    own = [number for number, (other, _) in enumerate(placed) if other is part]
    chosen = best_sentences([placed[n][1] for n in own], [scores[n] for n in own])
    return (Quote(part, chosen).source,)


def _invented_quotations(answer: str, texts: Iterable[str]) -> Iterator[str]:
    """A warning for each. Letter case, spacing, punctuation and marked omissions do not count."""
    quotations = [
        found[found.lastindex or 0] for found in _QUOTATION.finditer(_CODE.sub("", answer))
    ]
    known = " ".join(map(_bare, texts)) if quotations else ""
    for quotation in dict.fromkeys(quotations):
        if any(_bare(piece) not in known for piece in _OMISSION.split(quotation)):
            yield f"The model quotes words that the text does not have: {quotation}"


def _bare(text: str) -> str:
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", text).casefold())
