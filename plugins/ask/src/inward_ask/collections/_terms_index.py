"""The full-text tables of an index: FTS5 over chunks and over whole parts, ranked by BM25."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing
from itertools import chain, groupby, islice
from operator import itemgetter
from typing import Any

from inward_ask._words import TOKENIZER, searchable
from inward_ask.collections._chunks import MAX_CHUNKS, chunks_of
from inward_ask.collections._context import Context

_CONTEXT_WEIGHT = 0.5
_COPIES = 12
_FULL_TEXT = f"fts5(body, context, content = '', tokenize = '{TOKENIZER}')"
SCHEMA = f"""
    CREATE VIRTUAL TABLE IF NOT EXISTS chunk_words USING {_FULL_TEXT};
    CREATE VIRTUAL TABLE IF NOT EXISTS part_words USING {_FULL_TEXT};
    CREATE TABLE IF NOT EXISTS chunks (id INTEGER PRIMARY KEY, key TEXT);
    CREATE INDEX IF NOT EXISTS chunks_by_key ON chunks (key);
    CREATE TABLE IF NOT EXISTS revision (id INTEGER PRIMARY KEY, token TEXT)
"""


def place_of(chunk_id: int) -> tuple[int, int]:
    """The id of a chunk's part, and its own number there."""
    return divmod(chunk_id, MAX_CHUNKS)


class TermsIndex:
    """Terms are phrases of FTS5, as `terms` gives them. `only` has the parts that can be found."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._run, self._run_each = database.execute, database.executemany
        self.only: set[int] | None = None

    def add(self, part_id: int, text: str, context: str) -> None:
        chunks = list(_rows(part_id, text, context))
        insert = "INSERT INTO {} (rowid, body, context) VALUES (?, ?, ?)"
        self._run(insert.format("part_words"), _part_row(part_id, text, context))
        self._run_each(insert.format("chunk_words"), (row for row, _ in chunks))
        self._run_each("INSERT INTO chunks VALUES (?, ?)", ((row[0], key) for row, key in chunks))
        self._note_change()

    def remove(self, part_id: int, text: str, context: str) -> None:
        """The tables keep no text, so a row is deleted by giving its text again."""
        rows = [row for row, _ in _rows(part_id, text, context)]
        delete = "INSERT INTO {0} ({0}, rowid, body, context) VALUES ('delete', ?, ?, ?)"
        self._run(delete.format("part_words"), _part_row(part_id, text, context))
        self._run_each(delete.format("chunk_words"), rows)
        self._run_each("DELETE FROM chunks WHERE id = ?", (row[:1] for row in rows))
        self._note_change()

    def _note_change(self) -> None:
        self._run("REPLACE INTO revision VALUES (1, hex(randomblob(8)))")

    def revision(self) -> str:
        """It changes whenever a chunk comes or goes."""
        return str(self._run("SELECT max(token) FROM revision").fetchone()[0])

    def keys(self) -> list[str]:
        rows = self._run("SELECT id, key FROM chunks ORDER BY id")
        return list(dict.fromkeys(key for _, key in self._first(rows, MAX_CHUNKS, -1)))

    def key_of(self, chunk_id: int) -> str:
        return str(self._run("SELECT key FROM chunks WHERE id = ?", (chunk_id,)).fetchone()[0])

    def chunks_with(self, key: str, limit: int) -> list[int]:
        rows = self._run("SELECT id FROM chunks WHERE key = ? ORDER BY id", (key,))
        return [chunk_id for (chunk_id,) in self._first(rows, MAX_CHUNKS, limit)]

    def best_chunks(self, expression: str, limit: int) -> dict[int, float]:
        """The scores of the chunks that match, best first."""
        return self._best("chunk_words", MAX_CHUNKS, expression, limit)

    def best_parts(self, expression: str, limit: int) -> dict[int, float]:
        return self._best("part_words", 1, expression, limit)

    def _best(self, table: str, per_part: int, expression: str, limit: int) -> dict[int, float]:
        query = (
            f"SELECT rowid, -bm25({table}, 1, ?) AS score FROM {table}"  # noqa: S608 - our own name
            f" WHERE {table} MATCH ? ORDER BY score DESC, rowid LIMIT ?"
        )
        if not expression:
            return {}
        values = _CONTEXT_WEIGHT, expression, limit if self.only is None else -1
        best = self._first(self._run(query, values), per_part, limit)
        if len(best) == limit > 2 * _COPIES * len({score for _, score in best}):
            # Copies tie, and have crowded out the rest.
            rows = self._first(self._run(query, (*values[:2], -1)), per_part, -1)
            ties = (islice(own, _COPIES) for _, own in groupby(rows, key=itemgetter(1)))
            best = list(islice(chain.from_iterable(ties), limit))
        return dict(best)

    def _first(self, rows: sqlite3.Cursor, per_part: int, limit: int) -> list[Any]:
        """Of the rows that count; all for -1. Each opens with an id, and a part has so many."""
        with closing(rows):
            own = (row for row in rows if self.only is None or row[0] // per_part in self.only)
            return list(islice(own, None if limit < 0 else limit))


def _part_row(part_id: int, text: str, context: str) -> tuple[int, str, str]:
    return part_id, searchable(text), searchable(Context.parse(context).words)


def _rows(part_id: int, text: str, context: str) -> Iterator[tuple[tuple[int, str, str], str]]:
    for number, chunk in enumerate(chunks_of(text, context)):
        around = searchable(f"{chunk.context.words} {chunk.caption} {chunk.header}")
        yield (part_id * MAX_CHUNKS + number, searchable(chunk.text), around), chunk.key
