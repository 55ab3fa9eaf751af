"""Answers a lookup with the row itself. A weak model would often pick the wrong column."""

from collections.abc import Iterator
from itertools import takewhile

from inward_ask import _words as words
from inward_ask._events import Reply
from inward_ask._figures import SCALES
from inward_ask._matching import texts_with
from inward_ask._passages import Passage
from inward_ask._pipeline.evidence import Evidence
from inward_ask._request import Request
from inward_ask._tables.finding import asks_to_compute
from inward_ask.retrieval._lookups import share_named
from inward_ask.retrieval._names import one_for_each
from inward_ask.retrieval._quoting import part_of, sentences_in
from inward_ask.retrieval._sentences import Sentence, cells_of

_SHARE = 0.33  # of the question's words, that a cell must have
_MOST_COLUMNS = 12


def row(request: Request, evidence: Evidence) -> Reply | None:
    """A question about several subjects gets a row for each, or none."""
    if not (evidence.found and evidence.model) or evidence.model.is_strong:
        return None
    questions = list(one_for_each(request.question).values()) or [request.question]
    passages = evidence.nearest(request.question)[: len(questions)]
    lines = [
        line for q, p in zip(questions, passages, strict=False) for line in _line(q, p, evidence)
    ]
    if len(lines) < len(questions):
        return None
    if lines[1:]:
        lines = [f"{evidence.name_of(p)}: {line}" for p, line in zip(passages, lines, strict=True)]
    return Reply(
        "\n".join(lines),
        sources=[passage.source for passage in passages],
        basis="It is the row that the question names, word for word.",
    )


def _line(question: str, passage: Passage, evidence: Evidence) -> Iterator[str]:
    if not passage.table_header or asks_to_compute(question, passage):
        return
    terms = words.terms(question)
    own = texts_with(terms, [evidence.name_of(passage)])
    terms = [term for term, holders in zip(terms, own, strict=True) if not holders]
    rows = [each for each in sentences_in(part_of(passage)) if each.chunk.header]
    shares = [share_named(terms, each.text, each.chunk) for each in rows]
    best = [
        each for each, share in zip(rows, shares, strict=True) if share == max(shares) >= _SHARE
    ]
    if len({each.text for each in best}) == 1 and best[0].text in passage.quote:
        yield from _cells_wanted(best[0], _titles(best[0], rows), terms)


def _titles(named: Sentence, rows: list[Sentence]) -> list[str]:
    """A header may go on in the first rows, which then have no name of their own."""
    header = named.chunk.header
    own = (cells_of(each.text, header) for each in rows if each.chunk.header == header)
    further = takewhile(lambda cells: not cells[0] or cells[0].startswith("("), own)
    return [
        " ".join(filter(None, words))
        for words in zip(cells_of(header, header), *further, strict=False)
    ]


def _cells_wanted(named: Sentence, titles: list[str], terms: list[str]) -> Iterator[str]:
    """The cells that the question names, and then those whose columns it names best."""
    if len(cells := cells_of(named.text, named.chunk.header)) != len(titles):
        return
    in_cells = texts_with(terms, cells)
    keys = sorted({n for n, cell in enumerate(cells) if share_named(terms, cell, named.chunk)})
    others = [
        term for term, holders in zip(terms, in_cells, strict=True) if holders.isdisjoint(keys)
    ]
    in_titles = texts_with(others, titles)
    fits = {
        n: sum(n in own for own in in_titles) for n, c in enumerate(cells) if c and n not in keys
    }
    wanted = [n for n, fit in fits.items() if fit == max(fits.values())]
    if 0 < len(wanted) <= _MOST_COLUMNS and all(titles[n] for n in wanted):
        values = "; ".join(f"{cells[n]} ({titles[n]})" for n in wanted)
        unit = named.chunk.unit or titles[0] * any(s in titles[0].lower() for s in SCALES)
        yield f"{', '.join(cells[n] for n in keys)}{f' {unit}' if unit else ''}: {values}"
