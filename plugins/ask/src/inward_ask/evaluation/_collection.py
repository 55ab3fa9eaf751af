"""Asks a collection as `ask` does, and tells the search's misses from the model's."""

import time
from collections.abc import Sequence

import inward
from inward import internalize
from inward.documents import Document
from inward.internalize import Message, Options
from inward.runs import new_run_id
from inward_ask._events import gather
from inward_ask._host import Host
from inward_ask._subjects import Subject
from inward_ask.collections import Collection
from inward_ask.collections._catalog import recipe_for
from inward_ask.evaluation._grading import is_right
from inward_ask.evaluation._quizzes import Question
from inward_ask.evaluation._scores import ANSWER_TOKENS, Contender, Score, Tally, result_of
from inward_ask.retrieval import prepare


def evaluate_collection(
    kernel: inward.Kernel,
    collection: Collection,
    questions: Sequence[Question],
    contenders: Sequence[Contender] = (Contender(),),
    *,
    model: str | None = None,
    progress: inward.Progress = inward.no_progress,
) -> list[Score]:
    """A score for each contender. The parts that it builds are kept, as after any question.

    Raises `InwardError`.
    """
    if not questions or not contenders:
        raise inward.UsageError(
            "There is nothing to measure.", recovery="Give at least one question and one profile."
        )
    recipes = [
        recipe_for(
            kernel, collection, profile=c.profile, model=model, params=c.params, progress=progress
        )
        for c in contenders
    ]
    prepare(kernel, collection, progress=progress)  # or early questions would get a poorer search
    tallies = [Tally(recipe.profile.name, recipe) for recipe in recipes]
    with Host(kernel, max_adapter_bytes=0, max_models=1) as host:
        for tally in tallies:
            examiner = _Examiner(kernel, host, Subject(collection, tally.recipe), tally)
            for done, question in enumerate(questions):
                progress(f"Asking {tally.name}", done, len(questions), unit="answers")
                examiner.ask(question)
    return [tally.score(tallies[0]) for tally in tallies]


class _Examiner:
    def __init__(self, kernel: inward.Kernel, host: Host, subject: Subject, tally: Tally) -> None:
        self._kernel, self._host, self._subject, self._tally = kernel, host, subject, tally
        self._session = new_run_id()
        self._texts: dict[str, str] = {}  # of the parts, by their artifacts

    def ask(self, question: Question) -> None:
        messages, options = [Message("user", question.text)], Options(max_tokens=ANSWER_TOKENS)
        started, arrivals = time.perf_counter(), list[float]()
        stream = self._host.generate_from(self._subject, messages, options, session=self._session)
        answer, ending = gather(stream, on_text=lambda _: arrivals.append(time.perf_counter()))
        read = []
        if ending.artifact_id:
            self._tally.waits.append(ending.seconds_from_mount)
            if arrivals and not ending.cache_hit:
                self._tally.build_seconds += arrivals[0] - started - ending.seconds_from_mount
            read = [self._text_of(ending.artifact_id), *(s.quote or "" for s in ending.sources)]
        was_given = any(is_right(text, question.answers) for text in read)
        self._tally.results.append(result_of(question, answer, ending, was_given=was_given))

    def _text_of(self, artifact_id: str) -> str:
        if artifact_id not in self._texts:
            artifact = internalize.verify(self._kernel, artifact_id)
            self._tally.adapter_bytes += artifact.adapter.stat().st_size
            self._texts[artifact_id] = Document(self._kernel, artifact.manifest.source_path).text
        return self._texts[artifact_id]
