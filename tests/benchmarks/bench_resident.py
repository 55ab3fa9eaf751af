"""Whole processes on a collection whose parts are read, with the resident server and without."""

import os
import shutil
import sys
import tempfile
import threading
import time
from itertools import count, cycle
from pathlib import Path
from statistics import median

from measuring import compare, report
from subject import HANDBOOK

import inward
from inward.internalize import Options
from inward_ask import Host, Request, gather
from inward_ask.evaluation import read_questions
from support import ROOT, Cli

ROUNDS = 20
QUESTIONS = [question.text for question in read_questions(ROOT / "examples" / "questions.csv")]


def new_questions():
    """A server remembers the reranker's scores by the question's text, so none is sent twice."""
    return (f"{question}{' ' * n}" for n, question in zip(count(), cycle(QUESTIONS)))


def home_with(folder, scratch, resident):
    cli = Cli(scratch / resident, scratch)
    cli.home.mkdir()
    (cli.home / "config.toml").write_text(f'[ask]\nresident = "{resident}"')
    cli("collections", "add", "manual", folder)
    for question in QUESTIONS:
        cli("ask", "--collection=manual", "--max-tokens=1", question)
    return cli


def whole_processes(without, resident):
    def running(cli, words, questions):
        return lambda: cli(*words, "--collection=manual", next(questions))

    for words, target in ((("ask", "--max-tokens=20"), 2), (("search",), 3)):
        for kind, questions in (("new", new_questions), ("repeated", lambda: cycle(QUESTIONS[:1]))):
            contenders = (running(cli, words, questions()) for cli in (without, resident))
            cold, warm = compare(*contenders, rounds=ROUNDS)
            detail = f"{cold:.2f} s, {warm:.2f} s"
            report(f"{words[0]}, {kind}: without, over with", cold / warm, detail, at_least=target)


def first_token(cli):
    """The client's part is the wait for a process's first byte, less that of a loaded kernel."""
    kernel, questions, added, status = inward.Kernel.load(home=cli.home), new_questions(), [], []
    for _ in range(ROUNDS):
        question, started = f" {next(questions)}", time.perf_counter()
        with cli.start("ask", "--collection=manual", "--max-tokens=2", question) as process:
            os.read(process.stdout.fileno(), 1)
            whole = time.perf_counter() - started
            process.communicate()
        arrivals, started = [], time.perf_counter()
        request = Request(f" {question}", collection="manual", options=Options(max_tokens=2))
        _, ending = gather(
            Host(kernel, use_server=True).answer(request),
            on_text=lambda _, arrivals=arrivals: arrivals.append(time.perf_counter()),
        )
        assert ending.answered_by == "serve"
        added.append(whole - (arrivals[0] - started))
        status += compare(lambda: cli("status", cwd=cli.home / "serve"), rounds=1)
    detail = f"{median(added):.3f} s, {median(status):.3f} s"
    report("the client's part, over `status`", median(added) / median(status), detail, at_most=1)


def modules(home):
    """Those of inward in which a function runs during a warm question."""
    kernel, seen = inward.Kernel.load(home=home), set()

    def note(frame, *_):
        seen.add(frame.f_globals.get("__name__", ""))

    with Host(kernel) as host:
        request = Request(QUESTIONS[0], collection="manual", options=Options(max_tokens=2))
        gather(host.answer(request))
        threading.setprofile(note), sys.setprofile(note)
        gather(host.answer(request))
        threading.setprofile(None), sys.setprofile(None)
    report("modules in a warm question", sum(name.startswith("inward") for name in seen))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        scratch = Path(temporary)
        folder = shutil.copytree(
            ROOT / "docs", scratch / "docs", ignore=shutil.ignore_patterns("images")
        )
        shutil.copy(HANDBOOK, folder)
        without, resident = (home_with(folder, scratch, when) for when in ("never", "always"))
        try:
            whole_processes(without, resident)
            os.environ["PYTHONPATH"] = resident.env()["PYTHONPATH"]  # as the server has it
            first_token(resident)
        finally:
            resident("serve", "--stop")
        modules(without.home)
