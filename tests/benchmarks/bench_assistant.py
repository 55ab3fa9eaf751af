"""What each engine adds to a real round, and what 1,000 parked sessions add."""

import os
import sqlite3
import tempfile
import threading
import time
from contextlib import ExitStack, closing
from pathlib import Path
from statistics import median

from measuring import report
from subject import HANDBOOK, MODEL

import inward
from inward.internalize import resolve_model
from inward_assistant import Assistant, Rounds
from inward_assistant._commands import working
from support.temporal import temporal_server

ROUNDS = 7
QUESTION = "How many stations are there?"


class TimedRounds(Rounds):
    """Notes how long the answer itself takes. The rest of a round is the engine's and the run's."""

    def __init__(self, kernel):
        super().__init__(kernel)
        self.home, self.answered = kernel.home, threading.Event()

    def _generate(self, *args):
        started = time.perf_counter()
        result = super()._generate(*args)
        self.seconds = time.perf_counter() - started
        self.answered.set()
        return result


def until_resting(assistant, session, rounds):
    while (now := assistant.session(session.id)).phase != "awaiting_operator" or now.round < rounds:
        time.sleep(0.01)


def one_round(assistant, rounds, repo):
    """The seconds from the signal until the reply can be read, and those of the answer in it."""
    session = assistant.start({"objective": "", "repo_path": str(repo)}, model=MODEL, profile="kv")
    until_resting(assistant, session, 0)
    rounds.answered.clear()
    started = time.perf_counter()
    assistant.signal(session.id, "assistant_continue", {"message": QUESTION})
    rounds.answered.wait()
    until_resting(assistant, session, 1)
    return time.perf_counter() - started, rounds.seconds


def node(stack, home, engine):
    kernel = inward.Kernel.load(home=home)
    resolve_model(kernel, MODEL)
    assistant, rounds = Assistant(kernel, engine=engine), TimedRounds(kernel)
    assistant.install()
    stack.enter_context(working(Assistant(kernel, engine=engine), rounds))
    return assistant, rounds


def park(assistant, rounds, count):
    """One real session and its run, and copies of their rows."""
    until_resting(assistant, assistant.start({"objective": ""}, model=MODEL, profile="kv"), 0)
    for file, table in (("assistant/engine.sqlite", "sessions"), ("runs/ledger.sqlite", "runs")):
        with closing(sqlite3.connect(rounds.home / file)) as database, database:
            columns = [row[1] for row in database.execute(f"PRAGMA table_info({table})")]
            values = ", ".join({"id": "?", "seq": "NULL"}.get(name, name) for name in columns)
            copy = f"INSERT INTO {table} SELECT {values} FROM {table} WHERE rowid = 1"
            database.executemany(copy, zip(map(str, range(count - 1))))


def overhead(what, results, **target):
    extra, answer = median(w - a for w, a in results), median(a for _, a in results)
    report(
        f"{what}: % added to a round",
        extra / answer * 100,
        f"{extra * 1e3:.0f} ms on {answer:.2f} s",
        **target,
    )


def main(scratch):
    (repo := scratch / "repo").mkdir()
    (repo / "handbook.md").write_text(HANDBOOK.read_text())
    with ExitStack() as stack:
        empty, crowded = (node(stack, scratch / name, "embedded") for name in ("empty", "crowded"))
        park(*crowded, 1000)
        results = [[one_round(*side, repo) for side in (empty, crowded)] for _ in range(ROUNDS + 1)]
    few, many = zip(*results[1:], strict=True)
    overhead("embedded", few, at_most=5)
    slowdown = median(whole for whole, _ in many) / median(whole for whole, _ in few) - 1
    report("1,000 parked sessions: % slower", slowdown * 100, at_most=20)
    with temporal_server() as address, ExitStack() as stack:
        os.environ["TEMPORAL_ADDRESS"] = address
        side = node(stack, scratch / "empty", "temporal")
        overhead("Temporal", [one_round(*side, repo) for _ in range(ROUNDS + 1)][1:])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary))
