"""Measures how many questions each profile's adapter answers rightly, and at what cost."""

from inward_ask.evaluation._collection import evaluate_collection
from inward_ask.evaluation._evaluating import evaluate
from inward_ask.evaluation._grading import is_right
from inward_ask.evaluation._quizzes import Question, Quiz, read_questions, read_quizzes
from inward_ask.evaluation._scores import Contender, Result, Score

__all__ = [
    "Contender",
    "Question",
    "Quiz",
    "Result",
    "Score",
    "evaluate",
    "evaluate_collection",
    "is_right",
    "read_questions",
    "read_quizzes",
]
