"""Chooses the sentence or two of a part that bear on a question."""

import os
from collections.abc import Callable, Mapping, Sequence

from attrs import evolve, frozen

from inward.documents import Document
from inward_ask import _words as words
from inward_ask._matching import word_scores
from inward_ask._passages import Passage, Source
from inward_ask.collections._chunks import chunks_of
from inward_ask.collections._definition import DEFAULT_PART_BYTES
from inward_ask.collections._index import Part
from inward_ask.collections._placing import parts_of
from inward_ask.collections._splitting import numbers_of
from inward_ask.retrieval._lookups import share_named
from inward_ask.retrieval._sentences import Sentence, on_one_line, sentences_of

_MAX_QUOTED_CHARACTERS = 2_000_000  # no model's window holds more
_NEAREST = 3
_ANSWER_SHARE = 0.5
_JUDGED = 10  # sentences of one part that a reranker reads
_POINTS_FOR_WORDS = 3.0  # on a reranker's scale; it cannot tell crate25 from crate250
_POINTS_FOR_CHUNK = 4.0
_POINTS_FOR_A_LOOKUP = 8.0
_MAX_CHARACTERS = 600  # past which a second sentence is left out

Judge = Callable[[Sequence[str]], Sequence[float | None]]


@frozen
class Quote:
    """Neighbouring sentences of a part. `confidence` is the best one's margin, if judged."""

    part: Part
    sentences: tuple[Sentence, ...]
    confidence: float | None = None

    def as_passage(self, score: float = 0) -> Passage:
        place, chunk = self.part.source, self.sentences[0].chunk
        span = self.sentences[0].start, self.sentences[-1].end
        return Passage(
            path=place.path,
            lines=place.lines,
            pages=place.pages,
            heading=chunk.heading or None,
            score=round(score, 4),
            quote=self.part.text[slice(*span)],
            quote_lines=numbers_of(span, self.part.text, "\n", place.lines),
            quote_pages=numbers_of(span, self.part.text, "\f", place.pages),
            table_unit=None if chunk.unit in chunk.header else chunk.unit,
            table_header=chunk.header.partition("\n")[0] or None,
            text=self.part.text,
            inside=place.inside,
            ocr=place.ocr,
        )


def spelled_out(passage: Passage) -> str:
    """Its quote on one line. A row has each column's name beside its value, and then the unit."""
    line = on_one_line(passage.quote, passage.table_header or "")
    return f"{line} {passage.table_unit}" if passage.table_unit else line


def source_in(document: Document, whole: Passage, question: str, answer: str) -> tuple[Source, ...]:
    """The quote from a document that the model has read `whole`. Empty if no sentence fits.

    It is chosen by words alone, so that the answer waits for no reranker.
    """
    placed = [(p, sentence) for p in parts_in(document, whole) for sentence in sentences_in(p)]
    texts, asked = [sentence.text for _, sentence in placed], words.terms(question)
    said = [term for term in words.terms(answer) if term not in asked]
    pairs = zip(word_scores(asked, texts), word_scores(said, texts), strict=True)
    scores = [own + _ANSWER_SHARE * echoed for own, echoed in pairs]
    if not any(scores):
        return ()
    part, _ = placed[scores.index(max(scores))]
    own = [number for number, (other, _) in enumerate(placed) if other is part]
    chosen = best_sentences([placed[n][1] for n in own], [scores[n] for n in own])
    return (Quote(part, chosen).as_passage().source,)


def passages_in(document: Document, whole: Passage, question: str) -> list[Passage]:
    """The best few of a document that the model reads `whole`, by words alone."""
    parts, terms = parts_in(document, whole), words.terms(question)
    scores = word_scores(terms, [part.text for part in parts])
    best = sorted(range(len(parts)), key=lambda n: -scores[n])[:_NEAREST]
    return [quote_from(parts[n], terms, {}).as_passage(scores[n]) for n in best]


def parts_in(document: Document, whole: Passage) -> list[Part]:
    if len(document.text) > _MAX_QUOTED_CHARACTERS:
        return []
    if whole.path != str(document.path):  # the document is a copy of that part
        return [part_of(whole)]
    return list(parts_of(document, document.path.name, DEFAULT_PART_BYTES, []))


def part_of(passage: Passage) -> Part:
    return Part(
        passage.source,
        passage.text,
        "/".join((os.path.basename(passage.path), *(passage.inside or ()))),
    )


def quote_at(passage: Passage, position: int) -> Passage:
    """The passage, with the sentence at that position of its `text` as the quote."""
    sentences = sentences_in(part := part_of(passage))
    there = next((sentence for sentence in sentences if position < sentence.end), sentences[-1])
    if there.text in passage.quote:
        return passage
    moved = Quote(part, (there,)).as_passage(passage.score)
    above = None if f"# {passage.heading}\n" in passage.text else passage.heading
    return evolve(moved, heading=moved.heading or above, also_in=passage.also_in)


def sentences_in(part: Part) -> list[Sentence]:
    chunks = chunks_of(part.text, part.context)
    found = [sentence for chunk in chunks for sentence in sentences_of(chunk)]
    return found or [Sentence(chunks[0].text, chunks[0].start, chunks[0])]


def quote_from(
    part: Part, terms: Sequence[str], chunk_scores: Mapping[int, float], judge: Judge | None = None
) -> Quote:
    """`chunk_scores` has how well the search liked the part's chunks, by their `start`."""
    sentences = sentences_in(part)
    new = [sentence for sentence in sentences if not sentence.chunk.is_quoted]
    if len(new) < len(sentences) and any(
        word_scores(terms, [s.text for s in new if not s.is_heading])
    ):
        sentences = new  # a message's own words, before those that it repeats
    if entries := {
        s.entry for s in sentences if s.entry == s.start and share_named(terms, s.text, s.chunk)
    }:
        sentences = [sentence for sentence in sentences if sentence.entry in entries]
    best_chunk = max(chunk_scores.values(), default=0) or 1
    scores = [
        _POINTS_FOR_WORDS * by_words
        + _POINTS_FOR_CHUNK * chunk_scores.get(sentence.chunk.start, 0) / best_chunk
        + _POINTS_FOR_A_LOOKUP * share_named(terms, sentence.text, sentence.chunk)
        for sentence, by_words in zip(
            sentences, word_scores(terms, [s.text for s in sentences]), strict=True
        )
    ]
    likely = sorted(range(len(scores)), key=lambda n: -scores[n])[:_JUDGED]
    verdicts = judge([sentences[n].spelled_out for n in likely]) if judge else ()
    known = {n: v for n, v in zip(likely, verdicts, strict=False) if v is not None}
    if known:
        scores = [score + known.get(n, min(known.values())) for n, score in enumerate(scores)]
    return Quote(part, best_sentences(sentences, scores), max(known.values(), default=None))


def best_sentences(sentences: Sequence[Sentence], scores: Sequence[float]) -> tuple[Sentence, ...]:
    """The best one, with its better neighbour. A heading or a question gives way to its answer."""
    best = found = max(range(len(scores)), key=scores.__getitem__)
    if rows := _rows_under(sentences, best):
        is_small = sum(len(sentences[n].text) for n in rows) <= _MAX_CHARACTERS
        return tuple(
            sentences[n] for n in (rows if is_small else [max(rows, key=scores.__getitem__)])
        )
    while best + 1 < len(scores) and _only_announces(sentences[best]):
        best += 1
    own = sentences[best]
    neighbours = [
        n
        for n in (best + 1, best - 1)
        if 0 <= n < len(scores)
        and (n > best or best == found)
        and sentences[n].chunk.heading == own.chunk.heading
        and not (sentences[n].is_heading or sentences[n].chunk.header or own.chunk.header)
        and not sentences[n].is_mail_header
        and _go_together(*sentences[min(n, best) : max(n, best) + 1])
    ]
    if best + 1 in neighbours and (own.text.endswith(":") or sentences[best + 1].is_listing):
        neighbours = [best + 1]
    elif best - 1 in neighbours and own.is_listing:
        neighbours = [best - 1]
    first, last = sorted((best, max(neighbours, key=scores.__getitem__, default=best)))
    while (
        (entry := sentences[first].entry) is not None and sentences[first].start > entry and first
    ):
        first -= 1  # back to the option that is described
    if sentences[last + 1 :] and _announces(*sentences[last : last + 2]):
        last += 1
    return tuple(sentences[first : last + 1])


def _announces(first: Sentence, second: Sentence) -> bool:
    is_open = first.text.endswith(":") or (second.is_listing and not first.is_listing)
    return is_open and not (first.chunk.header or second.chunk.header)


def _rows_under(sentences: Sequence[Sentence], number: int) -> list[int]:
    """The first rows of the table whose caption that sentence ends in, if it does."""
    own, later = sentences[number], range(number + 1, len(sentences))
    table = next((sentences[n].chunk for n in later[:3] if sentences[n].chunk.header), None)
    if own.chunk.header or not table or own.text.splitlines()[-1].strip() not in table.caption:
        return []
    return [n for n in later if sentences[n].chunk is table]


def _go_together(first: Sentence, second: Sentence) -> bool:
    is_short = second.is_listing or len(first.text) + len(second.text) <= _MAX_CHARACTERS
    is_announced = first.text.endswith(":")
    return is_short and (is_announced or second.entry in (None, first.entry))


def _only_announces(sentence: Sentence) -> bool:
    is_question = sentence.text.endswith("?") and not sentence.chunk.header
    return sentence.is_heading or sentence.is_mail_header or is_question
