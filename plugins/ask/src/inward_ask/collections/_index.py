"""A collection's files and parts, in SQLite."""

import json
import os
import sqlite3
from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

from attrs import field, frozen

from inward.storage import OMIT, DamagedRecordError
from inward_ask._passages import Source
from inward_ask.collections import _terms_index
from inward_ask.collections._splitting import Earlier, hash_of

T = TypeVar("T")

VERSION = 3
"""Raise it when `searchable` or `chunks_of` changes. An older index keeps only its parts."""

SCHEMA = f"""
    CREATE TABLE IF NOT EXISTS files (
        path BLOB PRIMARY KEY, stamp TEXT, skipped TEXT, warnings TEXT
    ) WITHOUT ROWID;
    CREATE TABLE IF NOT EXISTS parts (
        id INTEGER PRIMARY KEY, path BLOB, position INTEGER, hash TEXT, place TEXT,
        context TEXT, bytes INTEGER, text TEXT, lead INTEGER
    );
    CREATE INDEX IF NOT EXISTS parts_in_order ON parts (path, position);
    CREATE INDEX IF NOT EXISTS parts_by_hash ON parts (hash);
    {_terms_index.SCHEMA}
"""


@frozen
class Part:
    """A piece of one file. `context` opens with two lines: the file's name, and its heading.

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
        self._run, self.terms = database.execute, _terms_index.TermsIndex(database)
        self._database, self._before_writing = database, before_writing
        self._only: Container[str] | None = None

    def narrow_to(self, paths: Container[str] | None) -> None:
        """From here on, searches and listings know only these files, unless that is `None`."""
        if paths is not None:
            self._only = paths
            self.terms.only = {part_id for ids in self.parts_by_file().values() for part_id in ids}

    def _shown(self, rows: Iterable[Any]) -> Iterator[Any]:
        """Those of the files that count. Each opens with a file's path, which is decoded."""
        decoded = ((os.fsdecode(path), *rest) for path, *rest in rows)
        return (row for row in decoded if self._only is None or row[0] in self._only)

    @contextmanager
    def writing(self) -> Iterator[None]:
        self._before_writing()
        self._run("BEGIN IMMEDIATE")
        with self._database:
            yield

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
        return {path: tuple(json.loads(warnings)) for path, warnings in self._shown(rows)}

    def forget_file(self, path: str) -> None:
        self._run("DELETE FROM files WHERE path = ?", (os.fsencode(path),))

    def move_files(self, moves: Mapping[str, str]) -> None:
        """Give files other paths, and forget the rest. Each is read again, and keeps its parts."""
        pairs = [(os.fsencode(new), os.fsencode(old)) for old, new in moves.items()]
        with self.writing():
            for path in self.stamps().keys() - moves.keys():
                self.set_parts(path, ())
                self.forget_file(path)
            move = "UPDATE files SET path = ?, stamp = '', warnings = NULL WHERE path = ?"
            self._database.executemany(move, pairs)
            self._database.executemany("UPDATE parts SET path = ? WHERE path = ?", pairs)
        self.compact()

    def compact(self) -> None:
        """Until this, former paths and the words of deleted files linger in the file."""
        with self.writing():
            for table in ("chunk_words", "part_words"):
                self._run(f"INSERT INTO {table} ({table}) VALUES ('optimize')")  # noqa: S608
        self._run("VACUUM")

    def set_parts(self, path: str, parts: Iterable[Part]) -> list[str]:
        """Make these a file's parts, touching only what differs. Gives the hashes that went."""
        key, old = os.fsencode(path), defaultdict(list)
        for part_id, *same in self._run(
            "SELECT id, hash, context, lead FROM parts WHERE path = ?", (key,)
        ):
            old[tuple(same)].append(part_id)
        for position, part in enumerate(parts):
            source, digest = part.source, hash_of(part.text)
            origin = [source.inside, source.ocr] if source.inside or source.ocr else []
            place = json.dumps([source.lines, source.pages, source.heading, *origin])
            if twins := old[digest, part.context, part.lead]:
                self._run(
                    "UPDATE parts SET position = ?, place = ? WHERE id = ?",
                    (position, place, twins.pop()),
                )
                continue
            row = key, position, digest, place, part.context, len(part.text.encode()), part.text
            insert = "INSERT INTO parts VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?)"
            part_id = self._run(insert, (*row, part.lead)).lastrowid or 0
            self.terms.add(part_id, part.text, part.context)
        for part_id in (part_id for ids in old.values() for part_id in ids):
            gone = self.part(part_id)
            self.terms.remove(part_id, gone.text, gone.context)
            self._run("DELETE FROM parts WHERE id = ?", (part_id,))
        still_there = "SELECT 1 FROM parts WHERE hash = ?"
        return [
            h for (h, *_), ids in old.items() if ids and not self._run(still_there, (h,)).fetchone()
        ]

    def part(self, part_id: int) -> Part:
        """A part, once its text is shown to have its hash."""
        query = "SELECT path, place, text, context, hash, lead FROM parts WHERE id = ?"
        try:
            path, place, text, context, digest, lead = self._run(query, (part_id,)).fetchone()
            lines, pages, heading, *origin = json.loads(place)
            inside, ocr = origin or (None, None)
            source = Source(
                os.fsdecode(path),
                _tuple(lines),
                _tuple(pages),
                heading,
                inside=_tuple(inside),
                ocr=ocr,
            )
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

    def paths_with(self, text: str) -> list[str]:
        """The files that have a part with that very text."""
        query = "SELECT DISTINCT path FROM parts WHERE hash = ? ORDER BY path"
        return [path for (path,) in self._shown(self._run(query, (hash_of(text),)))]

    def inventory(self) -> dict[str, int]:
        """The bytes of each part, by its hash."""
        return dict(self._run("SELECT hash, bytes FROM parts"))

    def contents(self) -> Contents:
        counts = self._run("SELECT path, count(*), sum(bytes) FROM parts GROUP BY path")
        rows = list(self._shown(counts))
        skipped = self._run("SELECT path, skipped FROM files WHERE skipped NOT NULL")
        return Contents(
            parts=sum(count for _, count, _ in rows),
            text_bytes=sum(size for _, _, size in rows),
            files={path: count for path, count, _ in rows},
            skipped=dict(self._shown(skipped)),
            warnings=self.warnings(),
        )

    def path_of(self, part_id: int) -> str:
        [path] = self._run("SELECT path FROM parts WHERE id = ?", (part_id,)).fetchone()
        return str(os.fsdecode(path))

    def parts_by_file(self) -> dict[str, list[int]]:
        """The ids of each file's parts, in their order."""
        found = defaultdict(list)
        rows = self._run("SELECT path, id FROM parts ORDER BY path, position")
        for path, part_id in self._shown(rows):
            found[path].append(part_id)
        return found


def _tuple(stored: list[T] | None) -> tuple[T, ...] | None:
    return tuple(stored) if stored else None


def _damaged(why: str) -> DamagedRecordError:
    return DamagedRecordError(f"The index is damaged: {why}.", recovery="Check the disk.")
