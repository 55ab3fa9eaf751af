"""`inward run`, with real processes and signals."""

import json
import os
import pty
import shlex
import signal
import subprocess
import sys

import pytest

from inward.runs import list_runs
from support import need, wait_until

pytestmark = pytest.mark.slow

INWARD = shlex.join([sys.executable, "-m", "inward"])
COUNT_SIGNALS = """
import signal, sys, time
seen = []
signal.signal(int(sys.argv[1]), lambda *_: seen.append(1))
print("ready", flush=True)
while not seen:
    time.sleep(0.01)
time.sleep(0.5)
sys.exit(40 + len(seen))
"""


def test_streams_arguments_and_the_exit_code_pass_through(cli, kernel):
    script = (
        'cat; printf "%s|" "$@" >&2; printf "\\033[1m"; echo $INWARD_HOME $INWARD_RUN >&3; exit 7'
    )
    arguments = "--", "--home", "x", "--format", "-h"
    shell = ["sh", "-c", '"$@" 3>&1', "-"]
    done = cli("run", "--", "sh", "-c", script, "-", *arguments, input="in", code=7, prefix=shell)
    [run] = list_runs(kernel)
    assert (done.stdout, done.stderr) == (
        f"in\x1b[1m{cli.home} {run.id}\n",
        "--|--home|x|--format|-h|",
    )
    assert (run.name, run.state, run.exit_code) == ("sh", "failed", 7)
    assert list(run.conditions)[:4] == [
        "load_avg_1m",
        "mem_available_kb",
        "backlog",
        "backlog_delta",
    ]


def test_every_frozen_value_has_a_flag_and_the_context_is_live(cli, tmp_path):
    (tree := tmp_path / "tree").mkdir()
    flags = """--who 'al\nice' --addr a/b --mode chat --write create --admit tested
        --landing experiment --ctx-limit 8,000 --trust trusted --write-domain d --lock x --lock y
        --worktree tree --signals-pending 2 --provider-mode degraded --neighbours 3"""
    script = f"""{INWARD} runs observe --tokens 4000 >&2; {INWARD} runs observe --usage - >&2
        cd /; {INWARD} status"""
    usage = json.dumps({"usage": {"prompt_tokens": 1200}})
    done = cli("run", *shlex.split(flags), "--", "sh", "-c", script, input=usage, cwd=tmp_path)
    lines = done.stdout.splitlines()
    assert lines.pop(9).startswith("now: 20")
    assert lines == [
        r"who: al\nice",
        "addr: a/b",
        "mode: chat (write create, admit tested, landing experiment)",
        "ctx: 1200/8000",
        "trust: trusted",
        "write_domain: d (locks: x, y)",
        f"worktree: {tree} (0 bytes)",
        "signals_pending: 2",
        "children: none",
        "provider_mode: degraded",
        "neighbours: 3",
        "backlog: none",
    ]
    assert cli("runs", "list").json[0]["conditions"]["peak_context_pressure"] == 0.5


def test_children_and_background_work_are_live_across_processes(cli, kernel):
    inner = shlex.split(f"{INWARD} run --addr work/review --resident --background -- cat")
    with cli.start("run", "--addr", "work", "--", *inner, stdin=subprocess.PIPE):
        child, parent = wait_until(lambda: len(runs := list_runs(kernel)) == 2 and runs)
        status = cli("status", "--run", parent.id).stdout
        assert "children: work/review (resident)\n" in status
        assert f"backlog: {child.id} cat (command)\n" in status
    assert "children: none" in cli("status", "--run", parent.id).stdout


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGUSR1])
def test_a_signal_reaches_the_command(cli, kernel, number):
    with cli.start("run", "--", sys.executable, "-c", COUNT_SIGNALS, int(number)) as process:
        process.stdout.readline()
        process.send_signal(number)
    assert process.returncode == list_runs(kernel)[0].exit_code == 41


def test_ctrl_c_reaches_the_command_once(cli):
    ours, theirs = pty.openpty()
    cli.command = ["setsid", "--ctty", *cli.command]
    with cli.start("run", "--", sys.executable, "-c", COUNT_SIGNALS, 2, stdin=theirs) as process:
        process.stdout.readline()
        os.write(ours, b"\x03")
    os.close(ours), os.close(theirs)
    assert process.returncode == 41


@pytest.mark.parametrize(
    ("command", "code"),
    [
        (["--", "no-such-program"], 127),
        (["--", "/"], 126),
        (["--", "sh", "-c", "kill -9 $$"], 137),
        ([], 2),
        (["ls", "--home"], 2),
    ],
)
def test_exit_codes_are_those_of_a_shell(cli, kernel, command, code):
    cli("run", *command, code=code)
    assert [run.exit_code for run in list_runs(kernel)] == [code] * (code != 2)


def test_as_a_containers_first_process_it_reaps_orphans_and_can_be_stopped(cli):
    namespace = ["unshare", "--map-root-user", "--pid", "--fork", "--mount-proc"]
    need(subprocess.call([*namespace, "true"]) == 0, "permission to make a process namespace")
    script = """pid=$(sleep 0.1 >/dev/null & echo $!)
        while [ -e /proc/$pid ]; do sleep 0.05; done; kill 1; exec sleep 600"""
    cli("run", "--", "sh", "-c", script, prefix=namespace, code=143)


def test_a_killed_run_reads_lost_and_keeps_its_peaks(cli, kernel, tmp_path):
    (level := tmp_path / "level").write_text("x")
    cli.install(
        "level",
        f"""
        import os
        @inward.hookimpl
        def inward_sensors():
            yield inward.Sensor("peak", lambda _: os.path.getsize({str(level)!r}), keep="highest")
        """,
    )
    with cli.start(
        "run", "--sample-seconds", "0.05", "--", "cat", stdin=subprocess.PIPE
    ) as process:
        wait_until(lambda: list_runs(kernel))
        level.write_text("x" * 9)
        wait_until(lambda: list_runs(kernel)[0].conditions["peak"] == 9)
        level.write_text("x")
        process.kill()
        process.wait()
        [run] = cli("runs", "list").json
    assert (run["state"], run["exit_code"], run["conditions"]["peak"]) == ("lost", None, 9)
    assert {"peak_load_avg_1m", "lowest_mem_usable_kb"} <= set(run["conditions"])


def test_a_broken_sensor_or_ledger_never_fails_the_command(cli, configure):
    configure("[plugins]\ndeadline_seconds = 2")
    cli.install(
        "bad",
        """
        import time
        @inward.hookimpl
        def inward_sensors():
            yield inward.Sensor("raises", lambda _: 1 / 0, finish=lambda _: 1 / 0)
            yield inward.Sensor("hangs", lambda _: time.sleep(600), keep="highest")
        """,
    )
    assert cli("run", "--", "echo", "ok").stdout == "ok\n"
    assert "load_avg_1m" in cli("runs", "list").json[0]["conditions"]
    (cli.home / "runs" / "ledger.sqlite").write_text("not a database, not at all")
    done = cli("run", "--", "sh", "-ec", f"{INWARD} runs observe --tokens 5; {INWARD} status")
    assert (len(done.stdout.splitlines()), "run ledger is unusable" in done.stderr) == (13, True)


def test_32_processes_at_once_lose_no_record(cli, kernel):
    processes = [cli.start("run", "--", "sh", "-c", f"exit {code}") for code in range(32)]
    assert [(process.communicate(), process.returncode)[1] for process in processes] == [*range(32)]
    assert sorted(run.exit_code for run in list_runs(kernel)) == [*range(32)]


def test_ctrl_c_stops_the_script_around_it(cli, kernel):
    ours, theirs = pty.openpty()
    cli.command = ["setsid", "--ctty", "bash", "-c"]
    with cli.start(
        f"{INWARD} run -- sh -c 'sleep 0.5; echo; exec sleep 600'; echo went on", stdin=theirs
    ) as script:
        script.stdout.readline()
        os.write(ours, b"\x03")
        assert script.stdout.read() == ""
    os.close(ours), os.close(theirs)
    assert list_runs(kernel)[0].exit_code == 130


def test_a_childs_default_address_lies_under_its_parents(cli, kernel, tmp_path):
    cli("run", "--addr", "work", "--", *shlex.split(INWARD), "run", "true", cwd=tmp_path)
    assert [run.addr for run in list_runs(kernel)] == [f"work/{tmp_path.name}", "work"]
