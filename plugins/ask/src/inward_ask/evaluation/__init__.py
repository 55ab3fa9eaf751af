"""Measures how many questions each profile's adapter answers rightly, and at what cost."""

from inward_ask.evaluation._evaluating import Contender, Score, evaluate
from inward_ask.evaluation._grading import is_right
from inward_ask.evaluation._quizzes import Question, Quiz, read_quizzes

__all__ = ["Contender", "Question", "Quiz", "Score", "evaluate", "is_right", "read_quizzes"]
