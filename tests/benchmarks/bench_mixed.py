"""Questions as people type them, on a mixed folder; and follow-ups.

`DATA` names a folder with `filings`, `answers` and `retrieval/mtrag-cloud.json`. A model wrote the
mixed questions and their evidence, before any search. The odd questions are reported; HALF=0 takes
those that the search was tuned on, and lists its misses.
"""

import json
import os
import tempfile
import time
from pathlib import Path
from statistics import median

import mixed_folder
from bench_search import HALF, collection_of, percent
from measuring import report

import inward
from inward_ask import collections
from inward_ask.retrieval import prepare, search
from inward_ask.retrieval._ranking import Ranker


def has_evidence(question, passages, attribute):
    def holds(passage, name, spellings):
        text = " ".join(getattr(passage, attribute).split())
        return Path(passage.path).name == name and any(each in text for each in spellings)

    return all(any(holds(p, *item) for p in passages) for item in question["evidence"].items())


def mixed(kernel, folder, data):
    prepare(kernel, collections.add(kernel, "mixed", [mixed_folder.make(folder, data)]))
    lines = Path(__file__).with_name("mixed_questions.jsonl").read_text().splitlines()
    among, quoted, declined, seconds = [], [], ([], []), []
    for question in map(json.loads, lines[HALF::2]):
        started = time.perf_counter()
        result = search(kernel, question["question"], collection="mixed", limit=3)
        seconds.append(time.perf_counter() - started)
        declined[not question["evidence"]].append(not result.found)
        outcome = [result.found == bool(question["evidence"])]
        if question["evidence"]:
            outcome += (has_evidence(question, result.passages, own) for own in ("text", "quote"))
            among.append(outcome[1]), quoted.append(outcome[2])
        if not HALF and not all(outcome):
            print(outcome, question["question"], [Path(p.path).name for p in result.passages])
    wrongly, rightly = declined
    report(f"% of {len(among)} among three", percent(among), at_least=90)
    report("% in a quote", percent(quoted), f"a search takes {median(seconds):.2f} s", at_least=80)
    report(f"declined, of {len(rightly)} without an answer", sum(rightly), at_least=5)
    report("declined, of the others", sum(wrongly), at_most=1)


def follow_ups(kernel, folder, data):
    known = json.loads((data / "retrieval" / "mtrag-cloud.json").read_text())
    collection, among, declined = collection_of(kernel, folder, known["documents"]), [], []
    for question in known["questions"][HALF::2]:
        earlier = [turn["content"] for turn in question["earlier"] if turn["role"] == "user"]
        ranking = Ranker(kernel, collection, inward.no_progress).rank(
            [*earlier, question["question"]], 4
        )
        found = {Path(hit.part.source.path).name for hit in ranking.hits}
        among.append(any(each["document"] in found for each in question["evidence"]))
        declined.append(not ranking.found)
    detail = f"{percent(declined):.1f}% declined"
    report(f"% of {len(among)} follow-ups among four", percent(among), detail, at_least=85)


if __name__ == "__main__" and "DATA" in os.environ:
    with tempfile.TemporaryDirectory() as temporary:
        scratch = Path(os.environ.get("BENCH_HOME") or temporary)
        kernel = inward.Kernel.load(home=scratch / "home")
        mixed(kernel, scratch / "mixed", Path(os.environ["DATA"]))
        follow_ups(kernel, scratch / "cloud", Path(os.environ["DATA"]))
