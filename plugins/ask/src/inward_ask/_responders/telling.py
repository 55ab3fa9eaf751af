"""Divides a document into sections, and finds the sentence that tells the most of each."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain, groupby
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
    r"(?i)\W*(?:th(?:is|ese|at|ose|ey|en)|it|such|however|also|in addition|see|but|for example|if"
    r"|note|otherwise|based on|included in|excluding|everything|i)\b"
)
_HEDGES = re.compile(r"\b(?:may|might|could|would)\b")
_IS_NO_PROSE = re.compile(r"(?m)^(?:#|```|-{1,2}\w)|\. ?\. ?\.| \.$")
_BOILERPLATE = re.compile(
    r"(?i)forward-looking|\b(?:pursuant to|hereby|herein|thereof|check mark|certif\w+"
    r"|in conjunction|accompanying notes|all rights reserved|copyright|no assurance|adversely"
    r"|exchange act|permission is granted|https?:)"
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
    """For each, a sentence with the words that are frequent there and in its whole file."""
    candidates, said = [list(_sentences(section)) for section in sections], list[set[str]]()
    in_files = defaultdict[str, Counter[str]](Counter)
    for each in chain.from_iterable(candidates):
        in_files[each.part.source.path].update(each.terms)
    for section, own in zip(sections, candidates, strict=True):
        here, in_file = (
            Counter(t for each in own for t in each.terms),
            in_files[section[0].source.path],
        )
        weights = {term: math.log(1 + here[term]) * math.log(1 + in_file[term]) for term in here}
        is_whole_file = here == in_file
        new = [c for c in own if not any(2 * len(c.terms & old) > len(c.terms) for old in said)]
        # A file opens with what it is about, and a section often does.
        scores = [
            _score(each, weights) * (1 + (6 if is_whole_file else 0.5) / (1 + place))
            for place, each in enumerate(new)
        ]
        if not any(scores):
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
        for sentence in filter(_can_stand_alone, sentences_in(part)):
            terms = {term for term in words.terms(sentence.text) if term[1].isalpha() and term[4:]}
            yield _Candidate(part, sentence, terms)


def _can_stand_alone(sentence: Sentence) -> bool:
    text, chunk = sentence.text, sentence.chunk
    is_prose = not (
        sentence.is_heading or sentence.is_mail_header or chunk.header or chunk.is_quoted
    )
    is_whole = text[-1] in ".!\u3002" and not text[0].islower() and not _IS_NO_PROSE.search(text)
    return is_prose and is_whole and len(text) <= _LONGEST and not _BOILERPLATE.search(text)


def _score(candidate: _Candidate, weights: dict[str, float]) -> float:
    text = candidate.sentence.text
    factors = (
        0.3 if len(text) < _SHORTEST else 1,
        1.5 if _FIGURE.search(text) else 1,
        1.5 if _RESULT.search(text) else 1,
        0.4 if _LEANS.match(text) else 1,
        0.7 if _HEDGES.search(text) else 1,
    )
    own = sum(map(weights.__getitem__, candidate.terms))
    return math.prod(factors) * own / (len(candidate.terms) + 6)
