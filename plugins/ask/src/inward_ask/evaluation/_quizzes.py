"""Reads questions and their answers: SQuAD's JSON, JSON Lines or CSV."""

import csv
import io
import json
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from attrs import frozen

import inward
from inward.internalize import decode_text
from inward.storage import from_data, read_input
from inward_ask.evaluation._grading import normalize

_SHAPES = (
    "Mend the file. It may be SQuAD's JSON or, with --source or --collection, JSON Lines or CSV "
    "with a question and an answer column. Only a folder or collection can lack an answer."
)


@frozen
class Question:
    """A question, and the answers of which any one is right. With none, it is to be declined."""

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
    """A quiz for each article of a SQuAD file, or one quiz about `source` from a table.

    Raises `InwardError` if the file is neither.
    """
    with _reading(path) as text:
        if source is None:
            quizzes = list(_articles(text, needs_answer=True))
        else:
            quizzes = [Quiz(Path(source).name, Path(source), _table(text, needs_answer=True))]
        if not (quizzes := [quiz for quiz in quizzes if quiz.questions]):
            raise ValueError("it holds no questions")
    return quizzes


def read_questions(path: str | os.PathLike[str]) -> tuple[Question, ...]:
    """Every question of a table or a SQuAD file, for a collection. An answer may be empty.

    Raises `InwardError` if the file is neither.
    """
    with _reading(path) as text:
        if _is_squad(text):
            quizzes = _articles(text, needs_answer=False)
            questions = tuple(question for quiz in quizzes for question in quiz.questions)
        else:
            questions = _table(text, needs_answer=False)
        if not questions:
            raise ValueError("it holds no questions")
    return questions


@contextmanager
def _reading(path: str | os.PathLike[str]) -> Iterator[str]:
    if Path(path).suffix.lower() in (".xlsx", ".xls", ".ods"):
        raise inward.UsageError(f"{path} is a spreadsheet.", recovery="Save it as CSV.")
    text = decode_text(read_input(path), Path(path)).replace("\r\n", "\n").replace("\r", "\n")
    try:
        yield text
    except (ValueError, RecursionError) as error:
        raise inward.UsageError(f"Cannot use {path}: {error}.", recovery=_SHAPES) from None


def _is_squad(text: str) -> bool:
    with suppress(ValueError):
        return isinstance(whole := json.loads(text), dict) and "data" in whole
    return False


def _articles(text: str, *, needs_answer: bool) -> Iterator[Quiz]:
    try:
        squad = from_data(json.loads(text), _Squad)
    except ValueError as error:
        premise = "there is no --source, and " if needs_answer else ""
        raise ValueError(f"{premise}it is not SQuAD's JSON ({error})") from None
    for number, article in enumerate(squad.data, start=1):
        title = article.title or f"article {number}"
        questions = (
            _question(f"in {title}", asked.question, [a.text for a in asked.answers], needs_answer)
            for paragraph in article.paragraphs
            for asked in paragraph.qas
        )
        yield Quiz(title, "\n\n".join(p.context for p in article.paragraphs), tuple(questions))


def _table(text: str, *, needs_answer: bool) -> tuple[Question, ...]:
    rows = _json_rows(text) if text.lstrip().startswith(("{", "[")) else _csv_rows(text)
    return tuple(_from_row(place, row, needs_answer) for place, row in rows)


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


def _from_row(place: str, row: object, needs_answer: bool) -> Question:
    if not isinstance(row, Mapping):
        raise ValueError(f"there is no question {place}")
    cells = {_column(name): value for name, value in row.items()}
    _check_columns(place, list(row))
    answers = cells["answer"] if isinstance(cells["answer"], list) else [cells["answer"]]
    return _question(place, cells["question"], answers, needs_answer)


def _question(place: str, text: object, answers: list[Any], needs_answer: bool) -> Question:
    if not isinstance(text, str) or not text.strip():
        raise ValueError(f"a question {place} is empty")
    text.encode()  # refuses half of a surrogate pair
    usable = (a.strip() for a in answers if isinstance(a, str) and normalize(a, keep_articles=True))
    is_blank = all(answer is None or isinstance(answer, str) for answer in answers)
    if not (expected := tuple(usable)) and (needs_answer or not is_blank):
        raise ValueError(f"the question {text!r:.80} {place} has no answer in words or numbers")
    return Question(text.strip(), expected)
