"""How often an answer is right, and how well its support tells.

`DATA` names a folder with `filings`, `answers` and `xquad-en-24.json`. `SETS` chooses the sets,
`QUESTIONS` says how many of each are asked, and `MODEL` whom. The odd questions are reported, and
HALF=0 takes those that were tuned on. `BENCH_HOME` keeps the home, and every answer in a log.
"""

import json
import os
import re
import tempfile
import time
from pathlib import Path
from statistics import median
from typing import NamedTuple

import answer_sets
import mixed_folder
from bench_search import HALF
from measuring import report

import inward
from inward_ask import Host, Request, collections, gather
from inward_ask.retrieval import prepare

MODEL, COUNT = os.environ.get("MODEL", "quick"), int(os.environ.get("QUESTIONS", "30"))
SETS = os.environ.get("SETS", "mixed xquad-en-24 covid-qa tat-qa wikitablequestions").split()


class Outcome(NamedTuple):
    is_right: bool
    support: str | None
    """None for an answer that was declined."""
    seconds_checking: float


def has_one_of(answer, expected):
    """Each that is expected may have several pieces. Letter case counts in a flag."""

    def has(piece):
        case = "" if piece.startswith("-") else "(?i)"
        return re.search(rf"{case}(?<![\w-]){re.escape(piece)}(?![\w-])", answer)

    return any(all(map(has, each.split(" & "))) for each in expected)


def questions_of(name, folder, data):
    """Each with its source, the expected answer and the function that judges by it."""
    folder.mkdir(exist_ok=True)
    if name == "mixed":
        mixed_folder.make(folder, data)
        lines = Path(__file__).with_name("mixed_questions.jsonl").read_text().splitlines()
        return [(q["question"], folder, q["answers"], has_one_of) for q in map(json.loads, lines)]
    return [
        (q.text, folder / (q.document or ""), q.answer, answer_sets.is_right)
        for q in answer_sets.write_set(next(data.rglob(f"{name}.json")), folder)
    ]


def outcomes_of(host, questions, log):
    for question, source, expected, judge in questions:
        arrivals = []
        events = host.answer(Request(question, sources=source, model=MODEL))
        answer, ending = gather(events, on_text=lambda _, a=arrivals: a.append(time.perf_counter()))
        last_token = arrivals[-2 if ending.stand_in else -1] if arrivals else time.perf_counter()
        seconds = time.perf_counter() - last_token
        is_right = ending.found and judge(answer, expected) if expected else not ending.found
        facts = ending.responder, ending.support, ending.support_reason, ending.withdrawn
        print(json.dumps([is_right, question, expected, answer, *facts]), file=log, flush=True)
        yield Outcome(is_right, ending.support if ending.found else None, seconds)


def summarize(name, outcomes):
    def count(is_right, *supports):
        return sum(o.is_right == is_right and o.support in supports for o in outcomes)

    confirmed = count(True, "confirmed"), count(False, "confirmed")
    checking = sorted(o.seconds_checking for o in outcomes if o.support)
    detail = (
        f"wrong and not doubted {count(False, 'confirmed', 'unchecked')}, right and doubted "
        f"{count(True, 'doubtful')}, confirmed {confirmed[0]} rightly and {confirmed[1]} wrongly; "
        f"checks {median(checking or [0]):.2f} s, at most {max(checking, default=0):.2f} s"
    )
    report(f"{name}: right, of {len(outcomes)}", sum(o.is_right for o in outcomes), detail)


def main(scratch, data):
    kernel = inward.Kernel.load(home=scratch / "home")
    with Host(kernel) as host:
        for name in SETS:
            questions = answer_sets.spread(questions_of(name, scratch / name, data)[HALF::2], COUNT)
            if questions[0][1].is_dir():
                prepare(kernel, collections.for_sources(kernel, [scratch / name]))
            with (scratch / f"{name}.{MODEL}.{HALF}.jsonl").open("w") as log:
                summarize(name, list(outcomes_of(host, questions, log)))


if __name__ == "__main__" and "DATA" in os.environ:
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(os.environ.get("BENCH_HOME") or temporary), Path(os.environ["DATA"]))
