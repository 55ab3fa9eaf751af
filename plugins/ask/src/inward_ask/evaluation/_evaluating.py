"""Builds each document with each profile, asks the questions, and compares the answers."""

import math
import shutil
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import cast

from attrs import evolve

import inward
from inward import internalize
from inward.documents import Document
from inward.internalize import Message, Options
from inward.runs import new_run_id
from inward_ask._choosing import Recipe, choose
from inward_ask._events import UNANSWERED, Text, gather
from inward_ask._host import Host
from inward_ask._pipeline.absence import says_it_is_absent
from inward_ask._pipeline.check import check
from inward_ask._pipeline.evidence import Drafted, Evidence, all_of
from inward_ask._pipeline.lease import Leased
from inward_ask._request import Request
from inward_ask._subjects import Subject
from inward_ask.evaluation._quizzes import Question, Quiz
from inward_ask.evaluation._scores import ANSWER_TOKENS, Contender, Result, Score, Tally, result_of

NO_DOCUMENT = "no document"
BATCH = 40
_TIMED_QUESTIONS = 5  # at least; they are asked alone, for the time to the first token
_PLACEHOLDER = "(none)"


def evaluate(
    kernel: inward.Kernel,
    quizzes: Sequence[Quiz],
    contenders: Sequence[Contender],
    *,
    model: str | None = None,
    limit: int | None = None,
    with_baseline: bool = True,
    progress: inward.Progress = inward.no_progress,
) -> list[Score]:
    """A score for each contender, and as the baseline one for the first without a document.

    `limit` takes the first questions only. Every adapter is built afresh, and removed afterwards.
    """
    quizzes = list(_first_questions(quizzes, math.inf if limit is None else limit))
    if not (questions := tuple(q for quiz in quizzes for q in quiz.questions)) or not contenders:
        raise inward.UsageError(
            "There is nothing to measure.", recovery="Give at least one question and one profile."
        )
    for quiz in quizzes:  # a bad source is refused before any model is fetched
        if isinstance(quiz.document, Path):
            _ = Document(kernel, quiz.document).text
    recipes = [
        choose(kernel, profile=c.profile, model=model, params=c.params, progress=progress)
        for c in contenders
    ]
    tallies = [Tally(recipe.profile.name, recipe) for recipe in recipes]
    blind, nothing = Tally(NO_DOCUMENT, recipes[0]), Quiz(NO_DOCUMENT, _PLACEHOLDER, questions)
    with Host(kernel, max_adapter_bytes=0, max_models=1) as host:
        examiner = _Examiner(
            kernel, host, progress, len(questions) * (len(tallies) + with_baseline)
        )
        for recipe in recipes[1:]:  # a bad parameter shows now, not after an hour
            examiner.warm_up(recipe, nothing)
        for tally in tallies:
            examiner.warm_up(tally.recipe, nothing)
            for quiz in quizzes:
                examiner.examine(tally, quiz, timed=math.ceil(_TIMED_QUESTIONS / len(quizzes)))
        if with_baseline:
            examiner.warm_up(blind.recipe, nothing)
            examiner.examine(blind, nothing, timed=_TIMED_QUESTIONS)
            tallies.append(evolve(blind, adapter_bytes=0, build_seconds=0.0))
    return [tally.score(tallies[0]) for tally in tallies]


class _Examiner:
    def __init__(
        self, kernel: inward.Kernel, host: Host, progress: inward.Progress, total: int
    ) -> None:
        self._kernel, self._host, self._progress = kernel, host, progress
        self._session = new_run_id()
        self._done, self._total = 0, total

    def warm_up(self, recipe: Recipe, quiz: Quiz) -> None:
        """Load the weights, so that no timed build pays for that."""
        self._progress(f"Loading {recipe.profile.name}")
        with self._built(Tally("", recipe), quiz) as lease:
            self._host.prepare(lease.artifact_id, session=self._session)

    def examine(self, tally: Tally, quiz: Quiz, *, timed: int) -> None:
        asked = [[Message("user", question.text)] for question in quiz.questions]
        self._advance(tally, 0)
        with self._built(tally, quiz) as lease:
            for messages in asked[:timed]:
                stream = self._host.generate(
                    lease.artifact_id,
                    messages,
                    tally.recipe.options(Options(max_tokens=1)),
                    session=self._session,
                )
                tally.waits.append(gather(stream)[1].seconds_from_mount)
            size = math.ceil(len(asked) / math.ceil(len(asked) / BATCH))
            answers: list[str] = []
            for batch in (asked[start : start + size] for start in range(0, len(asked), size)):
                lease.renew()
                answers += self._host.generate_batch(
                    lease.artifact_id,
                    batch,
                    tally.recipe.options(Options(max_tokens=ANSWER_TOKENS)),
                    session=self._session,
                )
                self._advance(tally, len(batch))
            document = Document(self._kernel, lease.use().manifest.source_path)
            tally.results += map(partial(self._checked, document), quiz.questions, answers)

    def _checked(self, document: Document, question: Question, answer: str) -> Result:
        """As `ask` would have checked it."""
        whole = Evidence(
            context=self._kernel.context(),
            passages=[all_of(document)],
            document=document,
            progress=self._progress,
        )
        drafted = Drafted(evolve(UNANSWERED, found=not says_it_is_absent(answer)), whole)
        draft = (event for event in (Text(answer), drafted))
        text, ending = gather(check(self._kernel, Request(question.text), draft))
        return result_of(question, text, ending, was_given=True)

    def _advance(self, tally: Tally, count: int) -> None:
        self._done += count
        self._progress(f"Asking {tally.name}", self._done, self._total, unit="answers")

    @contextmanager
    def _built(self, tally: Tally, quiz: Quiz) -> Iterator[internalize.Lease]:
        """From a copy of the document, so that no artifact of the user's is reused or removed."""
        with ExitStack() as stack:
            copy = _copy(quiz, Path(stack.enter_context(TemporaryDirectory(prefix="inward-eval-"))))
            removal = stack.enter_context(ExitStack())  # runs once the lease has ended
            subject = Subject(Document(self._kernel, copy), tally.recipe, may_split=False)
            started = time.perf_counter()
            leased, _ = stack.enter_context(self._host.lease(subject, session=self._session))
            lease = cast("Leased", leased).lease
            tally.build_seconds += time.perf_counter() - started
            removal.callback(internalize.remove, self._kernel, lease.artifact_id)
            tally.adapter_bytes += lease.use().adapter.stat().st_size
            yield lease


def _copy(quiz: Quiz, folder: Path) -> Path:
    if isinstance(quiz.document, Path):
        return Path(shutil.copy(quiz.document.expanduser(), folder))
    path = folder / f"{''.join(c if c.isalnum() else '_' for c in quiz.title):.60}.txt"
    path.write_text(quiz.document, encoding="utf-8", errors="replace")
    return path


def _first_questions(quizzes: Sequence[Quiz], limit: float) -> Iterator[Quiz]:
    for quiz in quizzes:
        if (count := int(min(limit, len(quiz.questions)))) > 0:
            yield evolve(quiz, questions=quiz.questions[:count])
            limit -= count
