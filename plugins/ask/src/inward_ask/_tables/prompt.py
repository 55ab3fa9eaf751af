"""Asks a model for a query, under a grammar that knows only the table's own columns."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence

from inward_ask import _words as words
from inward_ask._pipeline.evidence import Brief
from inward_ask._tables.database import Column, Database

_SAMPLES, _MATCHES, _LONGEST_SAMPLE = 3, 6, 40
_TOKENS = 120
_ASCENDING = re.compile(r"(?i)\bORDER BY \w+(?:\([\w* ]+\))?(?: ASC)?(?= LIMIT|\)|$)")
_GRAMMAR = r"""
root ::= "```sql\n"? "SELECT " (select | "(SELECT " select ") - (SELECT " select ")") ";"
select ::= "DISTINCT "? item (", " item)? gap "FROM t" where? group? order? limit?
item ::= term (" - " term)?
term ::= column | "COUNT(*)" | "COUNT(" "DISTINCT "? column ")" | extreme "(" column ")" | sum
extreme ::= "MIN" | "MAX"
where ::= gap "WHERE " test (gap ("AND " | "OR ") test){0,3}
test ::= (column | "rowid") (comparison value | " IN (" value (", " value){0,5} ")") | column other
other ::= " NOT"? " LIKE " string | " BETWEEN " value " AND " value | " IS " "NOT "? "NULL"
comparison ::= " " ("=" | "!=" | "<" | ">" | "<=" | ">=") " "
value ::= literal | "(SELECT " inner ")" step?
inner ::= (term | "rowid") step? " FROM t" (" WHERE " column (comparison literal | other))?
literal ::= number | string
step ::= " + 1" | " - 1"
group ::= gap "GROUP BY " column (gap "HAVING " term comparison number)?
order ::= gap "ORDER BY " (term | "rowid") (" ASC" | " DESC")?
limit ::= gap "LIMIT " [1-9] [0-9]? (" OFFSET " [1-9])?
number ::= "-"? [0-9]{1,15} ("." [0-9]{1,6})?
string ::= "'" ([^'\n] | "''"){0,80} "'"
gap ::= " " | "\n"
"""


def brief_for(database: Database, name: str, question: str) -> Brief:
    """The text is the same for every question, so that the model reads it once."""
    columns = ",\n".join(f"  {c.name} {c.typed.kind} /* {_samples(c)} */" for c in database.columns)
    text = (
        f"The SQLite table t has the {len(database.rows):,} rows of {name}. "
        f"rowid is a row's place, from 1.\n\nCREATE TABLE t (\n{columns}\n);"
    )
    hints = "".join(f"{hint}\n" for hint in _cells_named(database.columns, question))
    instruction = f"{hints}Write one SQL query that answers this question: {question}"
    return Brief(text, instruction, tokens=_TOKENS, grammar=_grammar(database.columns))


def query_in(written: str) -> str:
    """An engine without grammars may put words around it."""
    found = re.search(r"(?is)\bSELECT\b(?:[^;`']|'[^']*')*", written)
    query = re.sub(r"\s*\n\s*", " ", found[0].strip()) if found else ""
    return _ASCENDING.sub(r"\g<0> NULLS LAST", query)  # an empty cell is not the least


def _grammar(columns: Sequence[Column]) -> str:
    def one_of(chosen: Iterable[Column]) -> str:
        return " | ".join(json.dumps(column.name, ensure_ascii=False) for column in chosen)

    numbers = one_of(c for c in columns if c.typed.kind == "NUMBER")
    summed = f'("SUM(" | "AVG(") ({numbers}) ")"' if numbers else '"COUNT(*)"'
    return f"{_GRAMMAR}column ::= {one_of(columns)}\nsum ::= {summed}\n"


def _samples(column: Column) -> str:
    distinct = list(dict.fromkeys(value for value in column.typed.values if value is not None))
    shown = distinct if len(distinct) <= _SAMPLES + 2 else distinct[:_SAMPLES]
    return ", ".join(map(_literal, shown)) + ("" if shown == distinct else ", ...")


def _literal(value: object) -> str:
    if not isinstance(value, str):
        return str(value)
    return "'" + value[:_LONGEST_SAMPLE].replace("'", "''").replace("*/", "") + "'"


def _cells_named(columns: Sequence[Column], question: str) -> Iterator[str]:
    """How the table spells what the question names."""
    asked = {term.strip('"') for term in words.terms(question) if len(term) > 4}
    found = [
        (len(shared) / len(own), column.name, cell)
        for column in columns
        if column.typed.kind == "TEXT"
        for cell in dict.fromkeys(column.cells)
        if len(cell) <= _LONGEST_SAMPLE
        if (shared := asked & (own := set(re.findall(r"\w+", cell.casefold()))))
    ]
    for _, name, cell in sorted(found, key=lambda each: -each[0])[:_MATCHES]:
        yield f"The column {name} has the value {_literal(cell)}."
