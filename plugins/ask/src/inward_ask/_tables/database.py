"""A table in SQLite's memory, which a query can only read, and not for long."""

import math
import re
import sqlite3
import time
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import lru_cache
from itertools import count
from typing import NamedTuple

import inward
from inward_ask._tables.cells import Typed, Value, typed
from inward_ask._tables.finding import Found, Row
from inward_ask.retrieval._sentences import cells_of

MAX_CELLS, MAX_COLUMNS = 500_000, 200
SECONDS = 5.0

_LONGEST_NAME, _LONGEST_VALUE = 48, 100_000
_READING = sqlite3.SQLITE_SELECT, sqlite3.SQLITE_READ, sqlite3.SQLITE_FUNCTION
_TOTAL = re.compile(r"(?i)\W*(?:grand |sub-?)?(?:totals?|sum|summe|gesamt)\b")
_DURATION = re.compile(r"(\d{1,3}(?::\d\d){1,2})((?:\.\d+)?)")
_ROUNDING = 0.01


class Column(NamedTuple):
    """`name` is as a query spells it, and `cells` are as the file does."""

    name: str
    title: str
    cells: list[str]
    typed: Typed


class Database:
    """The table is `t`. Its `totals` are left out, or they would be counted and summed again."""

    def __init__(self, table: Found, progress: inward.Progress = inward.no_progress) -> None:
        self._sqlite = sqlite3.connect(":memory:")
        self._sqlite.create_collation("LOOSE", _compare)
        self._sqlite.create_function("like", 2, _is_like, deterministic=True)
        titles = cells_of(table.header, table.header)
        split = [[*cells_of(row.text, table.header), *[""] * len(titles)] for row in table.rows]
        self.columns: list[Column] = []
        for number, title in enumerate(titles):
            progress("Reading the table", number, len(titles), unit="columns")
            own = [cells[number] for cells in split]
            values = typed(own, prefers_decimal_comma=";" in table.header)
            self.columns.append(Column(self._name_for(title), title, own, values))
        self.rows = list(table.rows)
        self.totals = [self._take_out(number) for number in reversed(_totals_in(self.columns))]
        self._fill()

    def close(self) -> None:
        self._sqlite.close()

    def run(self, query: str, limit: int) -> list[tuple[Value, ...]]:
        """Raises `sqlite3.Error`, also for a query that writes or takes too long."""
        deadline = time.monotonic() + SECONDS
        self._sqlite.set_progress_handler(lambda: time.monotonic() > deadline, 1000)
        return self._sqlite.execute(query).fetchmany(limit)

    def rows_behind(self, query: str, limit: int) -> list[Row]:
        """Those that it selects, as far as that can be told."""
        numbers: list[Value] = []
        for own in re.split(r"\) - \(", re.sub(r"(?s)^SELECT \((.*)\)$", r"\1", query)):
            rest = re.sub(r"(?s)\sGROUP BY .*", "", own.partition("FROM t")[2])
            if extreme := re.match(r"SELECT (MIN|MAX)\((\w+)\)", own):
                direction = "DESC" if extreme[1] == "MAX" else "ASC"
                rest += f" ORDER BY {extreme[2]} {direction} NULLS LAST LIMIT 1"
            with suppress(sqlite3.Error):
                numbers += (row[0] for row in self.run(f"SELECT rowid FROM t {rest}", limit))  # noqa: S608
        return [self.rows[n - 1] for n in dict.fromkeys(numbers) if isinstance(n, int)][:limit]

    def _take_out(self, number: int) -> Row:
        for column in self.columns:
            del column.cells[number], column.typed.values[number]
        return self.rows.pop(number)

    def _name_for(self, title: str) -> str:
        words = re.findall(r"[^\W_]+", title.lower().replace("#", " no ").replace("%", " pct "))
        stem = re.sub(r"^(?=\d)", "c", "_".join(words)[-_LONGEST_NAME:].lstrip("_")) or "item"
        taken = {"t", "rowid", *(column.name for column in self.columns)}
        names = (f"{stem}_{n}" if n > 1 else stem for n in count(1))
        return next(name for name in names if name not in taken and self._is_plain(name))

    def _is_plain(self, name: str) -> bool:
        """Whether it needs no quotes, which a keyword does."""
        with suppress(sqlite3.Error):
            query = f"SELECT {name} FROM (SELECT 7 AS {name})"  # noqa: S608 - letters and digits
            return bool(self._sqlite.execute(query).fetchone() == (7,))
        return False

    def _fill(self) -> None:
        kinds = {"NUMBER": "NUMERIC", "DATE": "TEXT", "TEXT": "TEXT COLLATE LOOSE"}
        self._sqlite.execute(
            f"CREATE TABLE t ({', '.join(f'{c.name} {kinds[c.typed.kind]}' for c in self.columns)})"
        )
        rows = zip(*(column.typed.values for column in self.columns), strict=True)
        places = ", ".join("?" * len(self.columns))
        self._sqlite.executemany(f"INSERT INTO t VALUES ({places})", rows)  # noqa: S608
        self._sqlite.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, _LONGEST_VALUE)
        self._sqlite.set_authorizer(
            lambda action, *_: sqlite3.SQLITE_OK if action in _READING else sqlite3.SQLITE_DENY
        )


def _totals_in(columns: Sequence[Column]) -> list[int]:
    """The rows that are named so and are the last, or have a sum. A company may be called Total."""
    found, count = list[int](), len(columns[0].cells)
    for number in range(count):
        if any(_TOTAL.match(column.cells[number]) for column in columns[:2]):
            is_sum = any(
                _is_a_sum(c.typed.values, number, found)
                for c in columns
                if c.typed.kind == "NUMBER"
            )
            is_last = number == count - 1 and any(
                _TOTAL.fullmatch(c.cells[number].rstrip(":*")) for c in columns[:2]
            )
            if is_sum or is_last:
                found.append(number)
    return found


def _is_a_sum(values: Sequence[Value], number: int, totals: Sequence[int]) -> bool:
    """Of the rows since the last total, or for the last row, of all."""
    if not isinstance(own := values[number], int | float) or not own:
        return False
    since = totals[-1] + 1 if totals else 0
    starts, others = ({since, 0}, set(totals)) if number == len(values) - 1 else ({since}, set())
    runs = (
        [
            v
            for n in range(start, number)
            if n not in others and isinstance(v := values[n], int | float)
        ]
        for start in starts
    )
    return any(len(run) > 1 and math.isclose(sum(run), own, rel_tol=_ROUNDING) for run in runs)


@lru_cache(maxsize=1 << 17)
def _loose(text: str) -> str:
    """Without letter case, accents and the marks around it."""
    plain = unicodedata.normalize("NFKD", text).casefold().replace("\u2013", "-")
    return "".join(c for c in plain if not unicodedata.combining(c)).strip(' "*\u2020')


@lru_cache(maxsize=1 << 17)
def _rank(text: str) -> str:
    """Times such as 9:58 and 10:02 are aligned at their seconds."""
    time = _DURATION.fullmatch(text)
    return f"{time[1].lstrip('0:'):>12}{time[2]}" if time else _loose(text)


def _compare(first: str, second: str) -> int:
    first, second = _rank(first), _rank(second)
    return (first > second) - (first < second)


def _is_like(pattern: Value, value: Value) -> bool:
    """SQLite's own knows the letter case of ASCII alone."""
    wildcards = (
        re.sub(r"[*?[]", r"[\g<0>]", _loose(str(pattern))).replace("%", "*").replace("_", "?")
    )
    return value is not None and fnmatchcase(_loose(str(value)), wildcards)
