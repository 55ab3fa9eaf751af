"""Divides a document into sections, and finds the sentence that tells the most of each."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from inward_ask import _words as words
from inward_ask._passages import Passage
from inward_ask.collections import Part
from inward_ask.retrieval._quoting import Quote, sentences_in
from inward_ask.retrieval._sentences import Sentence

_SHORTEST, _LONGEST = 40, 400  # characters of a sentence that can stand for a section
_MOST_PARTS = 24  # of one section; more are sampled
_FIGURE = re.compile(r"[$€£]\s?\d|\d\s?(?:%|percent|million|billion)")
_RESULT = re.compile(r"(?i)\b(?:increas|decreas|grew|rose|fell|found|show|conclu|decid|announc)")
_LEANS = re.compile(
    r"(?i)(?:this|these|that|those|it|they|such|however|also|in addition|see|but)\b"
)
_BOILERPLATE = re.compile(
    r"(?i)forward-looking|\b(?:pursuant to|hereby|herein|thereof|check mark|certif\w+"
    r"|in conjunction|accompanying notes|all rights reserved|copyright|no assurance|adversely"
    r"|exchange act|https?:)"
)


def sections_of(parts: Sequence[Part], most: int) -> list[list[Part]]:
    """They follow the headings. The smallest join their neighbours, and the largest are halved."""
    groups = [list(own) for _, own in groupby(parts, _heading_of)]
    while len(groups) > most:
        at = min(range(len(groups) - 1), key=lambda n: len(groups[n]) + len(groups[n + 1]))
        groups[at : at + 2] = [groups[at] + groups[at + 1]]
    while groups and len(groups) < most and len(largest := max(groups, key=len)) > 2:
        at, half = groups.index(largest), len(largest) // 2
        groups[at : at + 1] = largest[:half], largest[half:]
    return groups


def _heading_of(part: Part) -> str | None:
    opening = part.text.partition("\n")[0]
    return opening.lstrip("# ") if opening.startswith("#") else part.source.heading


def most_telling(sections: Sequence[Sequence[Part]]) -> Iterator[Passage | None]:
    """For each, the sentence with the words that are frequent there and rare in the others."""
    candidates = [list(_sentences(section)) for section in sections]
    counts = [Counter(term for *_, terms in own for term in terms) for own in candidates]
    spread, said = Counter(term for own in counts for term in own), list[set[str]]()
    for own, count in zip(candidates, counts, strict=True):
        weights = {
            t: math.log(1 + n) * math.log(1 + len(sections) / spread[t]) for t, n in count.items()
        }
        new = [c for c in own if not any(2 * len(c.terms & old) > len(c.terms) for old in said)]
        scores = [_score(each, weights, place) for place, each in enumerate(new)]
        if not scores or not max(scores):
            yield None
            continue
        best = new[scores.index(max(scores))]
        said.append(best.terms)
        yield Quote(best.part, (best.sentence,)).as_passage()


class _Candidate(NamedTuple):
    part: Part
    sentence: Sentence
    terms: set[str]


def _sentences(parts: Sequence[Part]) -> Iterator[_Candidate]:
    for part in parts[:: math.ceil(len(parts) / _MOST_PARTS)]:
        for sentence in sentences_in(part):
            is_prose = not (sentence.is_heading or sentence.is_listing or sentence.is_mail_header)
            if is_prose and not sentence.chunk.is_quoted and len(sentence.text) <= _LONGEST:
                terms = {term for term in words.terms(sentence.text) if not term[1].isdigit()}
                yield _Candidate(part, sentence, terms)


def _score(candidate: _Candidate, weights: dict[str, float], place: int) -> float:
    text = candidate.sentence.text
    if _BOILERPLATE.search(text) or not candidate.terms:
        return 0
    is_whole = len(text) >= _SHORTEST and text[-1] in ".\u3002" and not text[0].islower()
    factors = (
        1 if is_whole and not candidate.sentence.chunk.header else 0.2,
        1.5 if _FIGURE.search(text) else 1,
        1.3 if _RESULT.search(text) else 1,
        0.6 if _LEANS.match(text) else 1,
        1 + 0.5 / (1 + place),  # a section tends to open with its point
    )
    return (
        math.prod(factors)
        * sum(map(weights.__getitem__, candidate.terms))
        / (len(candidate.terms) + 8)
    )
