"""The whole table that a passage's rows belong to, and whether a question computes with it."""

import re
from itertools import pairwise
from typing import NamedTuple

from inward.documents import Document
from inward_ask import _words as words
from inward_ask._passages import Passage
from inward_ask.collections._splitting import row_ends
from inward_ask.collections._tables import Table, Tables
from inward_ask.retrieval._lookups import share_named
from inward_ask.retrieval._quoting import part_of, sentences_in

_COMPUTES = re.compile(
    r"(?i)\b(?:sum|add up|average|mean|difference|change in|combined|together|altogether|in total"
    r"|overall|most|least|fewest|more(?! about)|less|fewer|maximum|minimum|best|worst"
    r"|(?:high|low|larg|small|bigg|great|long|short|fast|slow|old|earli|cheap)\w?e(?:r|st)"
    r'|how many times|how often|who else|(?:after|before|besides)(?= (?-i:[A-Z"])))\b'
)
_MAY_COMPUTE = re.compile(r"(?i)\b(?:how many|number of|count|total)\b")
_DATA_FILE = re.compile(r"(?i)\.(csv|tsv|tab|xls[xmb]?|ods)(\.gz)?$")


class Row(NamedTuple):
    """`start` is its place in the document."""

    text: str
    start: int


class Found(NamedTuple):
    header: str
    rows: list[Row]
    unit: str


def is_in_a_data_file(passage: Passage) -> bool:
    return bool(_DATA_FILE.search(passage.path))


def asks_to_compute(question: str, passage: Passage) -> bool:
    """ "How many medals has Peru?" looks up a row, and "How many teams won?" counts some."""
    if not passage.table_header:
        return False
    header = passage.table_header.lower()
    if any(
        cue.lower() not in f"{header} {passage.quote.lower()}"
        for cue in _COMPUTES.findall(question)
    ):
        return True
    if not _MAY_COMPUTE.search(question):
        return False
    rows = (row for row in sentences_in(part_of(passage)) if row.text in passage.quote)
    return not any(share_named(words.terms(question), row.text, row.chunk) for row in rows)


def table_of(document: Document, passage: Passage) -> Found | None:
    """With the rows on the next pages, where it goes on under the same header."""
    text, first_row = document.text, passage.quote.partition("\n")[0]
    runs: list[list[Table]] = []
    for table in Tables(text, document.path.name):
        last = runs[-1][-1] if runs else None
        between = text[last.end : table.start - len(table.header)] if last else ""
        if (
            last
            and last.header.strip() == table.header.strip()
            and "\f" in between
            and not between.strip()
        ):
            runs[-1].append(table)
        else:
            runs.append([table])
    for run in runs:
        is_there = any(first_row in text[table.start : table.end] for table in run)
        if is_there and (passage.table_header or "").strip() in run[0].header:
            rows = [row for table in run for row in _rows(text, table)]
            return Found(run[0].header, rows, run[0].unit)
    return None


def _rows(text: str, table: Table) -> list[Row]:
    edges = [table.start, *row_ends(text, table, table.start, table.end), table.end]
    rows = (Row(text[start:end].rstrip("\n"), start) for start, end in pairwise(edges))
    return [row for row in rows if any(map(str.isalnum, row.text))]
