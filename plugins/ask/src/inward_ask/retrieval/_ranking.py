"""Ranks a collection's parts for a question, and judges whether the best one answers it."""

import re
from collections.abc import Sequence
from functools import partial
from heapq import nlargest

from attrs import evolve, frozen

import inward
from inward_ask import _words as words
from inward_ask._declarations import Reranker
from inward_ask._matching import texts_with, word_scores
from inward_ask._passages import Passage
from inward_ask.collections._chunks import Chunk, chunks_of
from inward_ask.collections._definition import Collection
from inward_ask.collections._index import Index, Part
from inward_ask.collections._indexing import with_index
from inward_ask.retrieval._candidates import Candidate, WordMatches, candidates, match_words
from inward_ask.retrieval._lookups import share_named
from inward_ask.retrieval._names import absent_from, one_for_each
from inward_ask.retrieval._providers import Providers
from inward_ask.retrieval._quoting import Quote, quote_from
from inward_ask.retrieval._sentences import sentences_of

_RERANKED = 6  # chunks
_ROWS_READ = 3
_SURE = 4.0  # points above a reranker's floor
_SAMPLE = 200  # characters
_NOT_NEW = re.compile(r"(?m)^(>|# |(From|To|Cc|Date|Attachments): |\[Signature: ).*")
_VERSION = re.compile(r"\d++(?:[.-]\d++){2,}")
_CONTINUES = re.compile(r"(?i)\s*(and|but|also|what about|how about)\b")


@frozen
class Hit:
    """A part with its score, and those of its chunks by their `start`.

    It has a `query` of its own if the question is about several subjects.
    """

    part: Part
    score: float
    chunk_scores: dict[int, float]
    also_in: tuple[str, ...] = ()
    query: str | None = None


@frozen(kw_only=True)
class Ranking:
    """The best parts for `query`. `margin` is how far above its floor a reranker puts the best."""

    query: str
    hits: tuple[Hit, ...] = ()
    leader: Passage | None = None
    margin: float | None = None
    has_every_term: bool = False
    has_any_term: bool = False
    is_row: bool = False
    absent: tuple[str, ...] = ()

    @property
    def found(self) -> bool:
        """What no reranker can judge passes, as does a chunk with every word of the question.

        A reranker is made for prose, so for a table's rows half of the words are enough.
        """
        is_near = self.margin is None or self.margin >= 0 or self.has_every_term or self.is_row
        return bool(self.hits) and is_near and not self.absent


class Ranker:
    """For one request. `unread` has the warnings of the collection's files, once it has ranked."""

    def __init__(
        self, kernel: inward.Kernel, collection: Collection, progress: inward.Progress
    ) -> None:
        self._kernel, self._collection, self._progress = kernel, collection, progress
        self._providers = Providers(kernel, progress)
        self._is_fresh = collection.only is not None  # its files were walked to narrow it
        self.unread: dict[str, tuple[str, ...]] = {}

    @property
    def warnings(self) -> tuple[str, ...]:
        return tuple(self._providers.warnings)

    def rank(self, questions: Sequence[str], limit: int) -> Ranking:
        """For the last of a conversation's questions, which may lean on an earlier one."""
        question, *earlier = reversed(questions)
        topic = next(filter(_stands_alone, earlier), None)
        alone = self._for_each_subject(question, earlier, limit)
        if not topic or not _is_follow_up(alone):
            return alone
        joined = self._rank(f"{topic} {question}", [topic], limit)
        joined = evolve(joined, absent=tuple(name for name in joined.absent if name in question))
        if not (joined.hits and any(texts_with(words.terms(question), [joined.hits[0].part.text]))):
            return joined
        # The topic has found the part. It would also bring back the last answer's quote.
        return evolve(
            joined, leader=self.passage(question, evolve(joined.hits[0], chunk_scores={}))
        )

    def passage(self, query: str, hit: Hit, *, is_judged: bool = True) -> Passage:
        """Unless it `is_judged`, no reranker is asked for the quote, which is quicker."""
        return _as_passage(self._quote(hit.query or query, hit, is_judged=is_judged), hit)

    def _for_each_subject(self, question: str, earlier: Sequence[str], limit: int) -> Ranking:
        """If no quote names all subjects, and each has a file of its own, they take turns."""
        whole, questions = self._rank(question, earlier, limit), one_for_each(question)
        if whole.found and whole.leader and all(name in whole.leader.quote for name in questions):
            return whole
        each = [self._rank(own, earlier, limit) for own in questions.values()]
        files = {ranking.hits[0].part.source.path for ranking in each if ranking.found}
        if not each or len(files) < len(each):
            return whole
        top = each[0].hits[0].score
        scaled = (
            [evolve(h, query=r.query, score=h.score * top / r.hits[0].score) for h in r.hits]
            for r in each
        )
        hits = {hit.part.text: hit for turn in zip(*scaled, strict=False) for hit in turn}
        return evolve(each[0], query=question, hits=tuple(hits.values())[:limit])

    def _quote(self, query: str, hit: Hit, *, is_judged: bool = True) -> Quote:
        judge = partial(self._judge, query) if is_judged else None
        return quote_from(hit.part, words.terms(query), hit.chunk_scores, judge)

    def _judge(self, query: str, texts: Sequence[str]) -> Sequence[float | None]:
        return _margins(self._providers.rerank(query, texts))

    def _rank(self, query: str, earlier: Sequence[str], limit: int) -> Ranking:
        pool, confidence, has_any_term = self._candidates(query, earlier, max(limit, _RERANKED))
        if not pool:
            return Ranking(query=query)
        pool, margins = self._reranked(query, pool)
        hits = _corrections_first(query, _hits(pool))[:limit]
        leader, margin = self._quote(query, hits[0]), None
        if margins and None not in margins[:2]:
            margin = confidence + max(m for m in (*margins, leader.confidence) if m is not None)
        return Ranking(
            query=query,
            hits=tuple(hits),
            leader=_as_passage(leader, hits[0]),
            margin=margin,
            has_every_term=pool[0].has_every_term or _has_the_version(query, pool[0].chunk),
            is_row=_is_row(words.terms(query), pool[0].chunk),
            has_any_term=has_any_term,
            absent=() if margin is None else absent_from(_texts_of(pool), query),
        )

    def _candidates(
        self, query: str, earlier: Sequence[str], limit: int
    ) -> tuple[list[Candidate], float, bool]:
        """The index is not locked while the retrievers work, so an edit may come in between."""
        use = partial(with_index, self._kernel, self._collection, progress=self._progress)

        def match(index: Index) -> WordMatches:
            self.unread = index.warnings()
            return match_words(index, query, earlier, limit)

        def collect(index: Index) -> list[Candidate]:
            current = matched if index.terms.revision() == matched.revision else match(index)
            return candidates(index, current, [(r.weight, m.scores) for r, m in answers], limit)

        matched, self._is_fresh = use(match, refresh=not self._is_fresh), True
        answers = self._providers.retrieve(query, matched.keys, self._collection, matched.revision)
        confidence = sum(matches.confidence for _, matches in answers)
        return use(collect, refresh=False), confidence, bool(matched.keys)

    def _reranked(
        self, query: str, pool: list[Candidate]
    ) -> tuple[list[Candidate], list[float | None]]:
        """Also gives the margins of those that were read."""
        proper = [candidate for candidate in pool if not candidate.only_repeats]
        best = proper[:_RERANKED] + [each for each in proper[_RERANKED:] if each.is_favourite]
        answers = self._providers.rerank(query, _as_read(query, best))
        gains = dict.fromkeys(map(id, best), 0.0)
        for reranker, scores in answers:
            for candidate, score in zip(best, scores, strict=True):
                gains[id(candidate)] += reranker.weight * max(score or 0, 0)
        pool = [evolve(each, score=each.score + gains.get(id(each), 0)) for each in pool]
        return sorted(pool, key=lambda each: -each.score), _margins(answers)


def _margins(answers: Sequence[tuple[Reranker, list[float | None]]]) -> list[float | None]:
    """How far each text lies above the floor of the first reranker that can judge it."""
    judged = (
        [None if score is None else score - reranker.floor for score in scores]
        for reranker, scores in answers
        if reranker.floor is not None
    )
    return [next((m for m in own if m is not None), None) for own in zip(*judged, strict=True)]


def _as_read(query: str, pool: Sequence[Candidate]) -> list[str]:
    """A chunk gets its file and heading only if they add a term, since they flatter it."""
    chunks = [_best_rows(query, candidate.chunk) for candidate in pool]
    found = texts_with(words.terms(query), [c.text for c in chunks] + [c.label for c in chunks])
    return [
        chunk.labelled
        if any(len(chunks) + n in holders and n not in holders for holders in found)
        else chunk.header + chunk.text
        for n, chunk in enumerate(chunks)
    ]


def _best_rows(query: str, chunk: Chunk) -> Chunk:
    """A reranker is made for prose, so it gets only a table's likeliest rows, spelled out."""
    if not chunk.header:
        return chunk
    rows = list(sentences_of(chunk))
    scores = word_scores(terms := words.terms(query), [row.text for row in rows])
    best = nlargest(
        _ROWS_READ, range(len(rows)), lambda n: scores[n] + share_named(terms, rows[n].text, chunk)
    )
    return chunk._replace(text=" ".join(rows[n].spelled_out for n in best), header="")


def _hits(pool: Sequence[Candidate]) -> list[Hit]:
    hits: dict[int, Hit] = {}
    for each in pool:
        hit = hits.setdefault(each.part_id, Hit(each.part, each.score, {}, each.also_in))
        hit.chunk_scores[each.chunk.start] = each.score
    return list(hits.values())


def _has_half(terms: Sequence[str], text: str) -> bool:
    return 2 * sum(map(bool, texts_with(terms, [text]))) >= len(terms)


def _has_the_version(query: str, chunk: Chunk) -> bool:
    """A version or an address names its subject as surely as all of a question's words."""
    asked = set(_VERSION.findall(query))
    return bool(asked) and asked <= set(_VERSION.findall(chunk.labelled))


def _is_row(terms: Sequence[str], chunk: Chunk) -> bool:
    """A column's name alone is not enough: no row has "the price of gold"."""
    if not (chunk.header and _has_half(terms, chunk.labelled)):
        return False
    return sum(map(bool, texts_with(terms, [chunk.labelled]))) > 1 or any(
        texts_with(terms, [chunk.text])
    )


def _as_passage(quote: Quote, hit: Hit) -> Passage:
    return evolve(quote.as_passage(hit.score), also_in=hit.also_in or None)


def _texts_of(pool: Sequence[Candidate]) -> list[str]:
    return list({each.part_id: f"{each.part.context} {each.part.text}" for each in pool}.values())


def _corrections_first(query: str, hits: list[Hit]) -> list[Hit]:
    """A reply that quotes the best passage, and has words of its own on the matter, knows more."""
    quoting = [hit for hit in hits[1:] if "\n>" in hit.part.text]
    said = _new_words(hits[0].part) if quoting else ""
    for hit in quoting:
        quoted = "".join(c.text for c in chunks_of(hit.part.text, hit.part.context) if c.is_quoted)
        repeats = said and "".join(said.split())[:_SAMPLE] in re.sub(r"[>\s]", "", quoted)
        if repeats and any(texts_with(words.terms(query), [_new_words(hit.part)])):
            return [
                evolve(hit, score=hits[0].score),
                *(other for other in hits if other is not hit),
            ]
    return hits


def _new_words(part: Part) -> str:
    """Of a message, without its headers and what it quotes."""
    return _NOT_NEW.sub("", part.text).strip()


def _stands_alone(question: str) -> bool:
    count = len(words.terms(question))
    return count > (2 if words.points_back(question) else 0)


def _is_follow_up(alone: Ranking) -> bool:
    """Whether a question that was ranked by itself is about the conversation's topic instead."""
    question, terms = alone.query, words.terms(alone.query)
    if not _stands_alone(question):
        return True
    if alone.margin is None:
        own = (f"{hit.part.context} {hit.part.text}" for hit in alone.hits[:1])
        return not _has_half(terms, "".join(own))
    if words.points_back(question):
        return alone.margin < _SURE
    return not alone.found and (len(terms) == 1 or bool(_CONTINUES.match(question)))
