"""The status, the worktree's size, the two basic sensors, and a large ledger."""

import os
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import chdir, closing
from functools import partial
from pathlib import Path

import psutil
from measuring import compare, report

import inward
from inward._support.folders import measure_folder
from inward.runs import Run

INWARD = Path(sys.executable).with_name("inward")
BASELINE = sys.executable, "-c", "import pluggy, attrs, argparse, importlib.metadata"


def process(*command, **options):
    return partial(subprocess.run, command, stdout=subprocess.PIPE, check=True, **options)


def ledger(home, runs):
    """One real run, and copies of its row."""
    kernel = inward.Kernel.load(home=home)
    with Run(kernel):
        pass
    with closing(sqlite3.connect(home / "runs" / "ledger.sqlite")) as database, database:
        columns = [row[1] for row in database.execute("PRAGMA table_info(runs)")][2:]
        copy = f"INSERT INTO runs SELECT NULL, ?, {', '.join(columns)} FROM runs WHERE seq = 1"
        database.executemany(copy, ((f"run_{n:012x}",) for n in range(runs - 1)))
    return kernel


def start_up(scratch):
    kernel = ledger(scratch / "few", 100)
    status = partial(process, INWARD, "status", "--home", kernel.home, cwd=scratch / "empty")
    baseline, ours = compare(process(*BASELINE), status(), rounds=40)
    detail = f"{ours * 1e3:.0f} ms, {len(kernel.plugins)} plugins"
    report("status over the bare imports", ours / baseline, detail, at_most=2)
    with chdir(scratch / "empty"), Run(kernel) as run:  # or it would size the clone
        baseline, ours = compare(
            process(*BASELINE), status(env=os.environ | run.environment), rounds=40
        )
    report("the same inside a run", ours / baseline, f"{ours * 1e3:.0f} ms", at_most=2)


def worktree(scratch):
    for number in range(30_000):
        (folder := scratch / "tree" / str(number // 1000) / str(number // 50)).mkdir(
            parents=True, exist_ok=True
        )
        (folder / f"{number}.txt").write_bytes(b"x" * (number % 100))
    tree = scratch / "tree"
    peer, ours = compare(process("du", "-sb", tree), partial(measure_folder, tree), rounds=15)
    report("worktree size over du -sb", ours / peer, f"{ours * 1e3:.0f} ms", at_most=1.7)


def sensors(scratch):
    kernel = inward.Kernel.load(home=scratch / "few")
    load, memory = (sensor.read for sensor in kernel.declared(inward.Sensor)[:2])
    context = kernel.context()
    peer, ours = compare(
        lambda: (psutil.getloadavg(), psutil.virtual_memory()),
        lambda: (load(context), memory(context)),
        rounds=5000,
    )
    report("load and memory over psutil", ours / peer, f"{ours * 1e6:.0f} µs", at_most=1)


def large_ledger(scratch):
    homes = scratch / "few", ledger(scratch / "many", 100_000).home
    for command in ("status", "runs list"):
        runs = (
            process(INWARD, *command.split(), "--home", h, cwd=scratch / "empty") for h in homes
        )
        few, many = compare(*runs, rounds=20)
        report(f"{command}, 100,000 runs over 100", many / few, f"{many * 1e3:.0f} ms", at_most=1.2)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        (Path(temporary) / "empty").mkdir()
        for benchmark in (start_up, worktree, sensors, large_ledger):
            benchmark(Path(temporary))
