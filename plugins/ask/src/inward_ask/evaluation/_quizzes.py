"""Reads questions and their answers: SQuAD's JSON, JSON Lines or CSV."""

import csv
import io
import json
import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from attrs import frozen

import inward
from inward.internalize import decode_text
from inward.storage import from_data, read_input
from inward_ask.evaluation._grading import normalize

_SHAPES = (
    "Mend the file. It may be SQuAD v1.1 JSON or, with --source, JSON Lines or CSV with a "
    "question and an answer column."
)


@frozen
class Question:
    """A question, and the answers of which any one is right."""

    text: str
    answers: tuple[str, ...]


@frozen
class Quiz:
    """Questions about one document, which is a file or else the text itself."""

    title: str
    document: Path | str
    questions: tuple[Question, ...]


@frozen
class _SquadAnswer:
    text: str


@frozen
class _SquadQuestion:
    question: str
    answers: list[_SquadAnswer]


@frozen
class _Paragraph:
    context: str
    qas: list[_SquadQuestion]


@frozen
class _Article:
    paragraphs: list[_Paragraph]
    title: str = ""


@frozen
class _Squad:
    data: list[_Article]


def read_quizzes(
    path: str | os.PathLike[str], *, source: str | os.PathLike[str] | None = None
) -> list[Quiz]:
    """A quiz for each article of a SQuAD file, or one quiz about `source` from a table."""
    if Path(path).suffix.lower() in (".xlsx", ".xls", ".ods"):
        raise inward.UsageError(f"{path} is a spreadsheet.", recovery="Save it as CSV.")
    text = decode_text(read_input(path), Path(path)).replace("\r\n", "\n").replace("\r", "\n")
    try:
        if source is None:
            quizzes = list(_articles(text))
        else:
            rows = _json_rows(text) if text.lstrip().startswith(("{", "[")) else _csv_rows(text)
            questions = tuple(_from_row(place, row) for place, row in rows)
            quizzes = [Quiz(Path(source).name, Path(source), questions)]
        if not (quizzes := [quiz for quiz in quizzes if quiz.questions]):
            raise ValueError("it holds no questions")
    except (ValueError, RecursionError) as error:
        raise inward.UsageError(f"Cannot use {path}: {error}.", recovery=_SHAPES) from None
    return quizzes


def _articles(text: str) -> Iterator[Quiz]:
    try:
        squad = from_data(json.loads(text), _Squad)
    except ValueError as error:
        raise ValueError(f"there is no --source, and it is not SQuAD's JSON ({error})") from None
    for number, article in enumerate(squad.data, start=1):
        title = article.title or f"article {number}"
        questions = (
            _question(f"in {title}", asked.question, [answer.text for answer in asked.answers])
            for paragraph in article.paragraphs
            for asked in paragraph.qas
        )
        yield Quiz(title, "\n\n".join(p.context for p in article.paragraphs), tuple(questions))


def _json_rows(text: str) -> Iterator[tuple[str, object]]:
    """Numbers stay as they were written, so that 1.50 is not looked for as 1.5."""
    decode = json.JSONDecoder(parse_int=str, parse_float=str).decode
    if text.lstrip().startswith("["):
        yield from ((f"in item {n}", row) for n, row in enumerate(decode(text), start=1))
        return
    for number, line in enumerate(text.split("\n"), start=1):
        try:
            yield from [(f"on line {number}", decode(line))] if line.strip() else []
        except json.JSONDecodeError as error:
            raise ValueError(f"line {number} is not one JSON object ({error.msg})") from None


def _csv_rows(text: str) -> Iterator[tuple[str, object]]:
    """The header may stand below a title, and says which delimiter a spreadsheet chose."""
    lines = text.split("\n")
    start = next((number for number, line in enumerate(lines) if _is_header(line)), 0)
    reader = csv.reader(
        io.StringIO("\n".join([""] * start + lines[start:])),
        delimiter=max(",;\t", key=lines[start].count),
        skipinitialspace=True,
        strict=True,
    )
    rows = (row for row in reader if "".join(row).strip())
    line = 0
    try:
        if names := next(rows, []):
            _check_columns(f"on line {(line := reader.line_num)}", names)
        for row in rows:
            line = reader.line_num
            if "".join(row[len(names) :]).strip():
                raise ValueError(f"line {line} has more cells than the header; quote them")
            yield f"on line {line}", dict(zip(names, row + [""] * len(names), strict=False))
    except csv.Error as error:
        raise ValueError(f"a quote after line {line} is not closed properly ({error})") from None


def _is_header(line: str) -> bool:
    return {"question", "answer"} <= {_column(cell) for cell in re.split(r'[,;\t"]', line)}


def _check_columns(place: str, names: list[str]) -> None:
    for name in ("question", "answer"):
        if name not in map(_column, names):
            raise ValueError(f"there is no column {name!r} {place}, only {', '.join(names):.200}")


def _column(name: str) -> str:
    return name.strip().lower().removesuffix("s")


def _from_row(place: str, row: object) -> Question:
    if not isinstance(row, Mapping):
        raise ValueError(f"there is no question {place}")
    cells = {_column(name): value for name, value in row.items()}
    _check_columns(place, list(row))
    answers = cells["answer"]
    return _question(place, cells["question"], answers if isinstance(answers, list) else [answers])


def _question(place: str, text: object, answers: list[Any]) -> Question:
    if not isinstance(text, str) or not text.strip():
        raise ValueError(f"a question {place} is empty")
    text.encode()  # refuses half of a surrogate pair
    usable = (a.strip() for a in answers if isinstance(a, str) and normalize(a, keep_articles=True))
    if not (expected := tuple(usable)):
        raise ValueError(f"the question {text!r:.80} {place} has no answer in words or numbers")
    return Question(text.strip(), expected)
