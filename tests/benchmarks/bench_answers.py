"""Right answers and their times, in whole processes through the resident server.

`ANSWER_FILES` names sets of documents and questions, and `QUESTIONS` how many of each are asked.
`MODELS` names the contenders, such as `good,quantization=Q8_0`, of which the first is the peer.
`BENCH_HOME` keeps the home, and there `answers.jsonl` has every answer.
"""

import json
import os
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from statistics import median

from answer_sets import is_right, spread, write_set
from measuring import report

from inward_models import DEFAULT_MODEL
from support import HANDBOOK, Cli

FILES = [Path(name) for name in os.environ.get("ANSWER_FILES", "").split(os.pathsep) if name]
MODELS = os.environ.get("MODELS", f"{DEFAULT_MODEL} quick").split()
COUNT = int(os.environ.get("QUESTIONS", "12"))
TURN = 10


def timed(cli, contender, source, question):
    model, *params = contender.split(",")
    flags = "--format=json", f"--model={model}", *(f"--param={param}" for param in params)
    started = time.perf_counter()
    answer = cli("ask", *flags, "--source", source, "--", question).json
    took = time.perf_counter() - started
    with (cli.home.parent / "answers.jsonl").open("a") as log:
        print(json.dumps([contender, str(source), question, took, answer]), file=log)
    return answer, took


def turns(questions):
    """Each contender takes a few in a row, since two forms of one model unload each other."""
    for start in range(0, len(questions), TURN):
        for model in MODELS:
            yield model, questions[start : start + TURN]


def run(cli, folders):
    seconds, repeated = defaultdict(list), defaultdict(list)
    for file in FILES:
        right = dict.fromkeys(MODELS, 0)
        # The wordings were chosen on the odd questions.
        questions = spread(write_set(file, folder := folders / file.stem)[::2], COUNT)
        for question in (question for question in questions if not question.document):
            cli("search", "--source", folder, "--", question.text)  # or the first model pays for it
        for model, some in turns(questions):
            timed(cli, model, HANDBOOK, "When do backups run?")  # converts and loads it
            for question in some:
                source = folder / (question.document or "")
                answer, took = timed(cli, model, source, question.text)
                right[model] += answer["found"] and is_right(answer["answer"], question.answer)
                if answer["artifact_id"] and not question.document:
                    seconds[model].append(took)
            if answer["artifact_id"] and not question.document:
                repeated[model].append(timed(cli, model, source, question.text)[1])
        for model, count in right.items():
            least = right[MODELS[0]] if model != MODELS[0] else None
            report(f"{file.stem}: {model[-20:]}", count, f"of {len(questions)}", at_least=least)
    for model, times in seconds.items():
        detail = f"{median(times):.1f} s; repeated {median(repeated[model] or [0]):.1f} s"
        report(f"{model[-20:]}: times sooner", median(seconds[MODELS[0]]) / median(times), detail)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        scratch = Path(os.environ.get("BENCH_HOME") or temporary)
        cli = Cli(scratch / "home", scratch)
        cli.home.mkdir(exist_ok=True)
        if not (config := cli.home / "config.toml").exists():
            config.write_text('[ask]\nresident = "always"')
        try:
            if FILES:
                run(cli, scratch / "sets")
        finally:
            cli("serve", "--stop")
