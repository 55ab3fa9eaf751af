"""A collection's parts, and their full-text index: SQLite's FTS5, ranked by BM25.

The index ranks paragraphs, which finds the right part more often than ranking whole parts does.
"""

import json
import os
import sqlite3
import sys
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager

from attrs import field, frozen

from inward.storage import OMIT, OMIT_IF_EMPTY, DamagedRecordError
from inward_ask.collections._splitting import Earlier, hash_of, paragraphs
from inward_ask.collections._words import searchable

VERSION = 2
"""When `searchable` or `paragraphs` changes, raise it, so that `upgrade` indexes the parts again.

A row is deleted by giving its text again, so the old rows could not be updated.
"""

_PARAGRAPH_BYTES = 1000
_ROWS_PER_PART = 1 << 12  # a paragraph's row is its part's id times this, plus its own number
_CONTEXT_WEIGHT = 0.5
SCHEMA = """
    CREATE TABLE IF NOT EXISTS files (
        path BLOB PRIMARY KEY, stamp TEXT, skipped TEXT, warnings TEXT
    ) WITHOUT ROWID;
    CREATE TABLE IF NOT EXISTS parts (
        id INTEGER PRIMARY KEY, path BLOB, position INTEGER, hash TEXT, place TEXT,
        context TEXT, bytes INTEGER, text TEXT, lead INTEGER
    );
    CREATE INDEX IF NOT EXISTS parts_in_order ON parts (path, position);
    CREATE INDEX IF NOT EXISTS parts_by_hash ON parts (hash);
    CREATE VIRTUAL TABLE IF NOT EXISTS paragraphs USING fts5(
        body, context, content = '', tokenize = 'porter unicode61 remove_diacritics 2'
    )
"""


@frozen
class Source:
    """Where a part stands: its first and last line or page, and the heading above its start."""

    path: str
    lines: tuple[int, ...] | None = field(default=None, metadata=OMIT_IF_EMPTY)
    pages: tuple[int, ...] | None = field(default=None, metadata=OMIT_IF_EMPTY)
    heading: str | None = field(default=None, metadata=OMIT_IF_EMPTY)

    def __str__(self) -> str:
        unit, span = ("page", self.pages) if self.pages else ("line", self.lines)
        if not span:
            return f"{self.path}, under {self.heading}" if self.heading else self.path
        first, last = span
        return (
            f"{self.path}, {unit} {first}"
            if first == last
            else f"{self.path}, {unit}s {first}-{last}"
        )


@frozen
class Part:
    """A piece of one file. `context` has further words to find it by, such as the file's name.

    The first `lead` characters of its text repeat the header of the table that it starts in.
    """

    source: Source
    text: str = field(metadata=OMIT)
    context: str = field(default="", metadata=OMIT)
    lead: int = field(default=0, metadata=OMIT, kw_only=True)


@frozen(kw_only=True)
class Contents:
    """`files` gives each file's number of parts, and `skipped` why a file has none.

    `warnings` has, for each file, what was guessed or could not be read.
    """

    parts: int
    text_bytes: int
    files: dict[str, int]
    skipped: dict[str, str]
    warnings: dict[str, tuple[str, ...]] = field(factory=dict)


class Index:
    """Write only inside `writing`."""

    def __init__(self, database: sqlite3.Connection, before_writing: Callable[[], None]) -> None:
        self._run, self._run_each = database.execute, database.executemany
        self._database, self._before_writing = database, before_writing

    @contextmanager
    def writing(self) -> Iterator[None]:
        self._before_writing()
        self._run("BEGIN IMMEDIATE")
        with self._database:
            yield

    def upgrade(self) -> None:
        """Bring an index of release 0.1.0 up to date. Its parts stay, and so their artifacts."""
        if self._run("PRAGMA user_version").fetchone() == (VERSION,):
            return
        with self.writing():
            self._run("ALTER TABLE files ADD COLUMN warnings TEXT")
            self._run("ALTER TABLE parts ADD COLUMN lead INTEGER DEFAULT 0")
            self._run("INSERT INTO paragraphs (paragraphs) VALUES ('delete-all')")
            for (part_id,) in self._run("SELECT id FROM parts").fetchall():
                self._index(part_id, self.part(part_id))
            self._run(f"PRAGMA user_version = {VERSION}")

    def check(self) -> None:
        """Raise `DamagedRecordError` unless the tables are sound, and each part has its hash."""
        if self._run("PRAGMA quick_check").fetchone() != ("ok",):
            raise _damaged("its tables are inconsistent")
        for text, digest in self._run("SELECT text, hash FROM parts"):
            if not isinstance(text, str) or hash_of(text) != digest:
                raise _damaged("a part has changed")

    def stamps(self) -> dict[str, str]:
        return {
            os.fsdecode(path): stamp for path, stamp in self._run("SELECT path, stamp FROM files")
        }

    def earlier(self, path: str) -> list[Earlier]:
        query = "SELECT substr(text, lead + 1) FROM parts WHERE path = ?"
        return [Earlier.of(text) for (text,) in self._run(query, (os.fsencode(path),))]

    def note_file(
        self, path: str, stamp: str, skipped: str | None, warnings: Sequence[str]
    ) -> None:
        reason = skipped and skipped.encode(errors="backslashreplace").decode()
        row = os.fsencode(path), stamp, reason, json.dumps(warnings) if warnings else None
        self._run("REPLACE INTO files VALUES (?, ?, ?, ?)", row)

    def warnings(self) -> dict[str, tuple[str, ...]]:
        rows = self._run("SELECT path, warnings FROM files WHERE warnings NOT NULL")
        return {os.fsdecode(path): tuple(json.loads(warnings)) for path, warnings in rows}

    def forget_file(self, path: str) -> None:
        self._run("DELETE FROM files WHERE path = ?", (os.fsencode(path),))

    def set_parts(self, path: str, parts: Iterable[Part]) -> list[str]:
        """Make these a file's parts, touching only what differs. Gives the hashes that went."""
        key, old = os.fsencode(path), defaultdict(list)
        for part_id, *same in self._run(
            "SELECT id, hash, context, lead FROM parts WHERE path = ?", (key,)
        ):
            old[tuple(same)].append(part_id)
        for position, part in enumerate(parts):
            source, digest = part.source, hash_of(part.text)
            place = json.dumps([source.lines, source.pages, source.heading])
            if twins := old[digest, part.context, part.lead]:
                self._run(
                    "UPDATE parts SET position = ?, place = ? WHERE id = ?",
                    (position, place, twins.pop()),
                )
                continue
            row = key, position, digest, place, part.context, len(part.text.encode()), part.text
            insert = "INSERT INTO parts VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?)"
            self._index(self._run(insert, (*row, part.lead)).lastrowid or 0, part)
        for part_id in (part_id for ids in old.values() for part_id in ids):
            self._run_each(
                "INSERT INTO paragraphs (paragraphs, rowid, body, context)"
                " VALUES ('delete', ?, ?, ?)",
                _rows(part_id, self.part(part_id)),
            )
            self._run("DELETE FROM parts WHERE id = ?", (part_id,))
        still_there = "SELECT 1 FROM parts WHERE hash = ?"
        return [
            h for (h, *_), ids in old.items() if ids and not self._run(still_there, (h,)).fetchone()
        ]

    def _index(self, part_id: int, part: Part) -> None:
        insert = "INSERT INTO paragraphs (rowid, body, context) VALUES (?, ?, ?)"
        self._run_each(insert, _rows(part_id, part))

    def part(self, part_id: int) -> Part:
        """A part, once its text is shown to have its hash."""
        query = "SELECT path, place, text, context, hash, lead FROM parts WHERE id = ?"
        try:
            path, place, text, context, digest, lead = self._run(query, (part_id,)).fetchone()
            lines, pages, heading = json.loads(place)
            source = Source(os.fsdecode(path), _span(lines), _span(pages), heading)
            is_intact = hash_of(text) == digest
        except (TypeError, ValueError, AttributeError) as error:
            raise _damaged(f"a part cannot be read: {error}") from error
        if not is_intact:
            raise _damaged(f"a part of {source.path} has changed")
        return Part(source, text, context, lead=lead)

    def part_with(self, digest: str) -> Part | None:
        """A part by its hash, unless an edit has taken it."""
        row = self._run("SELECT id FROM parts WHERE hash = ?", (digest,)).fetchone()
        return self.part(row[0]) if row else None

    def inventory(self) -> dict[str, int]:
        """The bytes of each part, by its hash."""
        return dict(self._run("SELECT hash, bytes FROM parts"))

    def contents(self) -> Contents:
        rows = self._run("SELECT path, count(*), sum(bytes) FROM parts GROUP BY path").fetchall()
        skipped = self._run("SELECT path, skipped FROM files WHERE skipped NOT NULL")
        return Contents(
            parts=sum(count for _, count, _ in rows),
            text_bytes=sum(size for _, _, size in rows),
            files={os.fsdecode(path): count for path, count, _ in rows},
            skipped={os.fsdecode(path): reason for path, reason in skipped},
            warnings=self.warnings(),
        )

    def best(self, terms: Sequence[str], *, within: int | None = None) -> tuple[int, float] | None:
        """The part with the best paragraph for any of the terms, and that paragraph's score."""
        first, last = (
            (0, sys.maxsize)
            if within is None
            else (within * _ROWS_PER_PART, (within + 1) * _ROWS_PER_PART - 1)
        )
        query = (
            "SELECT rowid, bm25(paragraphs, 1, ?) AS score FROM paragraphs WHERE paragraphs MATCH ?"
            " AND rowid BETWEEN ? AND ? ORDER BY score, rowid LIMIT 1"
        )
        values = _CONTEXT_WEIGHT, " OR ".join(terms), first, last
        row = self._run(query, values).fetchone() if terms else None
        return (row[0] // _ROWS_PER_PART, -row[1]) if row else None


def _span(stored: list[int] | None) -> tuple[int, ...] | None:
    return tuple(stored) if stored else None


def _damaged(why: str) -> DamagedRecordError:
    return DamagedRecordError(f"The index is damaged: {why}.", recovery="Check the disk.")


def _rows(part_id: int, part: Part) -> Iterator[tuple[int, str, str]]:
    context = searchable(part.context)
    for number, paragraph in enumerate(paragraphs(part.text, _PARAGRAPH_BYTES)):
        yield part_id * _ROWS_PER_PART + number, searchable(paragraph), context
