"""Matches a question's terms against a few texts, in the same way as the index does."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing

from inward_ask._words import TOKENIZER, WORD, any_of, searchable


def word_scores(terms: Sequence[str], texts: Sequence[str]) -> list[float]:
    """For each text a score from 0, if it has none of the terms, to 1. Rare terms count more."""
    scores = [0.0] * len(texts)
    for holders in texts_with(terms, texts):
        for number in holders:
            scores[number] += len(holders) ** -0.5
    return [score / (max(scores) or 1) for score in scores]


def texts_with(terms: Sequence[str], texts: Sequence[str]) -> list[set[int]]:
    """For each term, the numbers of the texts that have it."""
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute(f"CREATE VIRTUAL TABLE t USING fts5(body, tokenize = '{TOKENIZER}')")
        rows = enumerate(searchable(text).encode(errors="replace").decode() for text in texts)
        database.executemany("INSERT INTO t (rowid, body) VALUES (?, ?)", rows)
        query = "SELECT rowid FROM t WHERE t MATCH ?"
        return [{number for (number,) in database.execute(query, (term,))} for term in terms]


def matched_spans(terms: Sequence[str], text: str) -> Iterator[tuple[int, int]]:
    """Where the terms stand in a text."""
    spans: list[tuple[int, int]] = []
    for word in WORD.finditer(text):
        start, end = word.span()
        spans += [(at, at + 2) for at in range(start, end - 1)] if word[1] else [(start, end)]
    if terms:
        [found] = texts_with([any_of(terms)], [text[start:end] for start, end in spans])
        yield from (spans[number] for number in sorted(found))
