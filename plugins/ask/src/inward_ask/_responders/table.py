"""Answers from a whole table by a query, which the model writes."""

import re
import sqlite3
from collections.abc import Sequence
from contextlib import closing

from attrs import evolve

from inward.documents import Document
from inward_ask._events import Reply
from inward_ask._passages import Passage, Source
from inward_ask._pipeline.evidence import Evidence
from inward_ask._request import Request
from inward_ask._tables.cells import Value
from inward_ask._tables.database import MAX_CELLS, MAX_COLUMNS, Database
from inward_ask._tables.finding import Found, Row, asks_to_compute, is_in_a_data_file, table_of
from inward_ask._tables.prompt import brief_for, query_in
from inward_ask._words import counted
from inward_ask.retrieval._sentences import cells_of

_MOST_RESULTS, _MOST_QUOTED = 50, 8
_LONGEST_QUESTION = 500


def table(request: Request, evidence: Evidence) -> Reply | None:
    """If the query fails or finds nothing, the model gets the rows as text instead."""
    question, model = request.question, evidence.model
    if not (
        model and model.writes_queries and evidence.found and 0 < len(question) <= _LONGEST_QUESTION
    ):
        return None
    best = next(iter(evidence.nearest(question)), None)
    if not (best and best.table_header) or best.inside:
        return None
    if not ((model.is_strong and is_in_a_data_file(best)) or asks_to_compute(question, best)):
        return None
    if not (found := table_of(document := evidence.read(best.path), best)):
        return None
    width = len(cells_of(found.header, found.header))
    if width > MAX_COLUMNS or width * len(found.rows) > MAX_CELLS:
        raise ValueError(f"a table may have {MAX_COLUMNS} columns and {MAX_CELLS:,} cells")
    with closing(Database(found, evidence.progress)) as database:
        brief = brief_for(database, evidence.name_of(best), question)
        query = query_in(model.write(brief, evidence))
        _check_order(query, database)
        try:
            results = database.run(query, _MOST_RESULTS + 1)
        except sqlite3.Error:
            return None
        if not any(_is_news(value, question) for result in results for value in result):
            return None
        rows = database.rows_behind(query, _MOST_QUOTED)
        if results == [(0,)] and not rows:  # more often the wrong table than a true count
            return None
        doubts = [
            f" {c.title} {c.typed.doubt}."
            for c in database.columns
            if c.typed.doubt and c.name in query
        ]
        if database.totals:
            doubts.append(f" Rows of totals were left out: {len(database.totals):,}.")
        return Reply(
            _worded(results, database, query, found.unit),
            sources=[evolve(_source(best, document, found, rows), query=query)],
            basis=f"It was computed over {counted(len(database.rows), 'row')}, "
            f"by a query that the model wrote.{''.join(doubts)}",
        )


def _check_order(query: str, database: Database) -> None:
    """By their spelling, 900 MB would be more than 2 GB."""
    for column in database.columns:
        ranks = rf"(?i)(?:ORDER BY |MIN\(|MAX\(){column.name}\b|\b{column.name} (?:[<>]|BETWEEN)"
        if column.typed.kind == "TEXT" and column.typed.doubt and re.search(ranks, query):
            raise ValueError(f"{column.title} {column.typed.doubt}, so it cannot be put in order")


def _is_news(value: Value, question: str) -> bool:
    """A query that has missed the point often gives back the name that was asked about."""
    is_echo = (
        isinstance(value, str) and value.lower() in question.lower() and " or " not in question
    )
    return value is not None and not is_echo


def _worded(results: Sequence[Sequence[Value]], database: Database, query: str, unit: str) -> str:
    """A value that was only picked is spelled as in its cell."""
    selected = query.partition("FROM t")[0].removeprefix("SELECT ").removeprefix("DISTINCT ")
    by_name = {column.name: column for column in database.columns}
    picked = (
        by_name.get(re.sub(r"^(?:MIN|MAX)\((\w+)\)$", r"\1", item.strip()))
        for item in selected.split(",")
    )
    spellings = {
        n: dict(zip(c.typed.values, c.cells, strict=True)) for n, c in enumerate(picked) if c
    }
    lines = [
        ", ".join(
            spellings.get(n, {}).get(v) or _spelled(v)
            for n, v in enumerate(result)
            if v is not None
        )
        for result in results[:_MOST_RESULTS]
    ]
    has_unit = unit and "COUNT(" not in selected.upper() and isinstance(results[0][-1], int | float)
    if len(results) > _MOST_RESULTS:
        lines.append("and more")
    return "\n".join(filter(None, lines)) + (f" {unit}" if has_unit else "")


def _spelled(value: Value) -> str:
    if isinstance(value, float):
        return f"{value:,.4f}".rstrip("0").rstrip(".") if abs(value) >= 1 else f"{value:.4g}"
    return f"{value:,}" if isinstance(value, int) else str(value)


def _source(best: Passage, document: Document, found: Found, rows: Sequence[Row]) -> Source:
    """The whole table, with the rows as its quote."""

    def span(mark: str, some: Sequence[Row]) -> tuple[int, ...] | None:
        starts = [row.start for row in some] or [0]
        own = (1 + document.text.count(mark, 0, start) for start in (min(starts), max(starts)))
        return tuple(own) if some and (best.lines if mark == "\n" else best.pages) else None

    return evolve(
        best.source,
        lines=span("\n", found.rows),
        pages=span("\f", found.rows),
        quote="\n".join(row.text for row in rows),
        quote_lines=span("\n", rows),
        quote_pages=span("\f", rows),
    )
