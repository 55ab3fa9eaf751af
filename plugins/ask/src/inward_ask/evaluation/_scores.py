"""What was asked and answered, and the score that it comes to."""

from collections.abc import Mapping
from statistics import median
from typing import Any, Literal

from attrs import Factory, define, field, frozen

from inward.storage import OMIT, OMIT_IF_EMPTY
from inward_ask._choosing import Recipe
from inward_ask._events import Ending, Support
from inward_ask.collections import Source
from inward_ask.evaluation._grading import is_loosely_right, is_right, normalize, wilson_interval
from inward_ask.evaluation._quizzes import Question

ANSWER_TOKENS = 128  # room to come to the point, and not to recite the passage


@frozen
class Contender:
    """A profile with its parameters. Without a name it is the one that `ask` would take."""

    profile: str | None = None
    params: Mapping[str, Any] = field(factory=dict, kw_only=True)


@frozen(kw_only=True)
class Result:
    """How one question went. A question with no `expected` answer is right if none is `found`.

    A miss is the model's if it was given an expected answer to read, and otherwise the search's.
    It is `loosely_right` with all the expected numbers or, where there are none, most of the words.
    """

    question: str
    expected: tuple[str, ...]
    answer: str
    right: bool
    missed_by: Literal["search", "model"] | None
    found: bool = True
    sources: tuple[Source, ...] = field(default=(), metadata=OMIT_IF_EMPTY)
    loosely_right: bool = False
    support: Support | None = None


def result_of(question: Question, answer: str, ending: Ending, *, was_given: bool) -> Result:
    """`was_given` says whether an expected answer stood in what the model read."""
    right = loosely_right = not ending.found and not question.answers
    if ending.found:
        right = is_right(answer, question.answers)
        loosely_right = right or is_loosely_right(answer, question.answers)
    return Result(
        question=question.text,
        expected=question.answers,
        answer=answer,
        right=right,
        missed_by=None if right else "model" if was_given else "search",
        found=ending.found,
        sources=ending.sources,
        loosely_right=loosely_right,
        support=ending.support,
    )


@frozen(kw_only=True)
class Score:
    """How one contender did. Bytes and build seconds are sums over the documents or parts.

    `agreement` is the share of answers that equal the first contender's, and `kept` counts the
    first one's right answers that are right here too. The interval is that of the share correct.

    The counts from `loosely_correct` on go by the looser grade. `wrong_undoubted` are the answers
    that mislead: wrong, and neither doubted nor declined.
    """

    profile: str
    params: Mapping[str, Any]
    model: str
    correct: int
    questions: int
    confidence_interval: tuple[float, float]
    agreement: float
    kept: int
    adapter_bytes: int
    build_seconds: float
    seconds_to_first_token: float
    answers: tuple[str, ...] = field(metadata=OMIT)
    results: tuple[Result, ...] = ()
    loosely_correct: int = 0
    wrong_undoubted: int = 0
    right_doubted: int = 0
    confirmed: int = 0
    confirmed_right: int = 0


@define
class Tally:
    """One contender's results so far."""

    name: str
    recipe: Recipe
    results: list[Result] = Factory(list)
    waits: list[float] = Factory(list)
    adapter_bytes: int = 0
    build_seconds: float = 0.0

    def score(self, first: "Tally") -> Score:
        pairs = list(zip(self.results, first.results, strict=True))
        correct = sum(result.right for result in self.results)
        same = sum(normalize(ours.answer) == normalize(theirs.answer) for ours, theirs in pairs)
        given = [result for result in self.results if result.found]
        return Score(
            profile=self.name,
            params=self.recipe.params,
            model=self.recipe.model.name,
            correct=correct,
            questions=len(pairs),
            confidence_interval=wilson_interval(correct, len(pairs)),
            agreement=round(same / len(pairs), 4),
            kept=sum(ours.right and theirs.right for ours, theirs in pairs),
            adapter_bytes=self.adapter_bytes,
            build_seconds=round(self.build_seconds, 3),
            seconds_to_first_token=round(median(self.waits or [0.0]), 4),
            answers=tuple(result.answer for result in self.results),
            results=tuple(self.results),
            loosely_correct=sum(result.loosely_right for result in self.results),
            wrong_undoubted=sum(not r.loosely_right and r.support != "doubtful" for r in given),
            right_doubted=sum(r.loosely_right and r.support == "doubtful" for r in given),
            confirmed=sum(r.support == "confirmed" for r in given),
            confirmed_right=sum(r.loosely_right and r.support == "confirmed" for r in given),
        )
