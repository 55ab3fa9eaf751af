"""What recording costs: a call, an idle command, the status beside many calls, and `top`."""

import os
import pty
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress

import psutil
from bench_status import BASELINE, INWARD, process
from measuring import compare, report

import inward
from inward.runs import Call, Run, get_run, list_runs
from inward.status import Situation

RESPONSE = {"model": "m", "usage": {"prompt_tokens": 1200, "completion_tokens": 40}}
CALL_SECONDS = 0.1


def recording(kernel):
    waits, models = [], []
    with Run(kernel) as run:
        used = time.process_time()
        for _ in range(100):
            began = time.perf_counter()
            time.sleep(CALL_SECONDS)
            answered = time.perf_counter()
            run.observe(RESPONSE, seconds=CALL_SECONDS)
            waits.append(time.perf_counter() - answered)
            models.append(answered - began)
        used = time.process_time() - used
    assert len(get_run(kernel, run.id).calls) == 100
    wait = statistics.mean(waits)
    detail = f"{wait * 1e3:.2f} ms; {used * 10:.2f} ms of processor with the commit"
    report("recording, % of a 100 ms call", 100 * wait / statistics.mean(models), detail, at_most=1)


def share_of_a_core(*arguments, **streams):
    with subprocess.Popen([INWARD, *arguments], **streams) as child:
        time.sleep(3)
        watched = psutil.Process(child.pid)
        watched.cpu_percent()
        time.sleep(20)
        share = watched.cpu_percent()
        child.terminate()
    return share


def idling(kernel):
    others = [subprocess.Popen(["sleep", "60"]) for _ in range(500)]
    share = share_of_a_core("run", "--home", kernel.home, "--otlp", "--", "sleep", "60")
    for other in others:
        other.kill()
        other.wait()
    report("run --otlp beside 500 processes, % of a core", share, at_most=2)


def own_use(kernel):
    """`time` runs inside, so that both measure the very same processes."""
    work = f"{sys.executable} -c 'sum(range(10**8))'"
    script = (
        f"{work} & {work}; for n in $(seq 20); do gzip -9 < {sys.executable} | wc -c; done; wait"
    )
    timed = "/usr/bin/time", "-f", "%U %S", "sh", "-c", script
    command = INWARD, "run", "--home", kernel.home, "--", *timed
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    theirs = sum(map(float, done.stderr.split()[-2:]))
    ours = list_runs(kernel, limit=1)[0].conditions["command_usage"]["cpu_seconds"]
    detail = f"{ours:.2f} s against {theirs:.2f} s"
    report("cpu_seconds, % off /usr/bin/time's", 100 * abs(ours / theirs - 1), detail, at_most=5)


def many_calls(kernel):
    (empty := kernel.home / "empty").mkdir()
    with Run(kernel, situation=Situation(worktree=empty)) as run:
        for number in range(100_000):
            run.record(Call(at=kernel.now(), name="m", prompt_tokens=number, seconds=0.1))
        assert run.status().lines["ctx"] == "99999/unknown"
        # The default install has none of the extras.
        extras = "documents,llamacpp,mcp,otel,search,serve,share,temporal,transformers"
        env = os.environ | run.environment | {"INWARD_DISABLE_PLUGINS": extras}
        status = process(INWARD, "status", env=env)
        baseline, ours = compare(process(*BASELINE), status, rounds=40)
        detail = f"{ours * 1e3:.0f} ms"
        report("status with 100,000 calls over bare imports", ours / baseline, detail, at_most=2)
        top(kernel)


def top(kernel):
    ours, theirs = pty.openpty()

    def watch():
        with suppress(OSError):
            while os.read(ours, 1 << 16):
                pass

    threading.Thread(target=watch, daemon=True).start()
    share = share_of_a_core("top", "--home", kernel.home, stdout=theirs)
    report("top, % of a core", share, at_most=5)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        for benchmark in (recording, idling, own_use, many_calls):
            benchmark(inward.Kernel.load(home=home))
