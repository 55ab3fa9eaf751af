import json
import multiprocessing
import sqlite3
import sys
from contextlib import closing
from datetime import timedelta
from itertools import pairwise

import pytest

from inward import Sensor, UsageError
from inward.conditions._series import MAX_SAMPLES
from inward.runs import Call, LedgerError, Run, get_run, list_runs, observe, prompt_tokens, prune
from inward.status import Situation
from inward.storage import to_data
from support import plugin, snapshot
from support.terminal import in_terminal

CHAT = {
    "model": "m",
    "usage": {
        "prompt_tokens": 100,
        "completion_tokens": 5,
        "prompt_tokens_details": {"cached_tokens": 70},
    },
}


def calls_of(kernel, run):
    return [
        {k: v for k, v in c.items() if k not in ("at", "at_ms")}
        for c in to_data(get_run(kernel, run.id).calls)
    ]


def counts(kernel, run):
    calls = get_run(kernel, run.id).calls
    return [(call.prompt_tokens, call.cached_tokens, call.output_tokens) for call in calls]


def execute(home, script):
    with closing(sqlite3.connect(home / "runs" / "ledger.sqlite")) as database:
        database.executescript(script)
        return database.execute("PRAGMA user_version").fetchone()[0]


def test_calls_are_in_order_and_what_is_unknown_is_absent(kernel, clock):
    with Run(kernel) as run:
        run.observe(CHAT, seconds=1.5)
        clock.advance(1)
        with pytest.raises(KeyError), run.tool("look up"):
            raise KeyError("a secret")
        observe(kernel, run.id, 7)
    model, tool, bare = calls_of(kernel, run)
    tokens = {"prompt_tokens": 100, "cached_tokens": 70, "output_tokens": 5}
    assert model == {"kind": "model", "name": "m", **tokens, "seconds": 1.5}
    assert tool == {
        "kind": "tool",
        "name": "look up",
        "seconds": tool["seconds"],
        "error": "KeyError",
    }
    assert bare == {"kind": "model", "prompt_tokens": 7}


def test_the_context_follows_the_call_that_began_last(kernel, clock):
    with Run(kernel) as run:
        run.record(Call(at=clock(), prompt_tokens=20), Call(at=clock(), kind="tool"))
        run.record(Call(at=clock() - timedelta(seconds=5), prompt_tokens=90))
        assert run.status().lines["ctx"] == "20/unknown"


@pytest.mark.parametrize(
    ("config", "given", "is_kept"),
    [
        ({}, None, False),
        ({}, True, True),
        ({"keep_text": True}, None, True),
        ({"keep_text": True}, False, False),
    ],
)
def test_text_is_stored_only_on_request(make_kernel, home, config, given, is_kept):
    with Run(kernel := make_kernel(config={"runs": config}), keep_text=given) as run:
        run.observe(5, prompt="plum " + "x" * 10**6, answer="quince\udce9")
        run.exit_code, run.error_output = 1, "medlar"
    stored = (home / "runs" / "ledger.sqlite").read_bytes()
    assert [word in stored for word in (b"plum", b"quince", b"medlar")] == [is_kept] * 3
    assert len(stored) < 10**5
    assert bool(get_run(kernel, run.id).error_output) == is_kept


@pytest.mark.slow
def test_an_agents_totals_are_no_prompt(kernel):
    from agents.usage import Usage

    total = Usage()
    for tokens in (1000, 3000, 5000):
        total.add(Usage(requests=1, input_tokens=tokens, output_tokens=9, total_tokens=tokens + 9))
    with Run(kernel, situation=Situation(ctx_limit=8000)) as run:
        run.observe(total)
    assert counts(kernel, run) == [(1000, 0, 9), (3000, 0, 9), (5000, 0, 9)]
    assert get_run(kernel, run.id).conditions["peak_context_pressure"] == 0.625


@pytest.mark.parametrize(
    "totals",
    [{"requests": 3, "input_tokens": 9000}, {"num_turns": 3, "usage": {"input_tokens": 9}}],
)
def test_totals_alone_are_calls_of_unknown_size(kernel, totals):
    with Run(kernel) as run:
        run.observe(totals)
    assert (calls_of(kernel, run), get_run(kernel, run.id).conditions) == (
        [{"kind": "model"}] * 3,
        {},
    )
    with pytest.raises(UsageError, match="no single prompt"):
        prompt_tokens(totals)


@pytest.mark.slow
def test_a_langchain_message_counts_however_it_is_serialized(kernel):
    from langchain_core.load import dumps
    from langchain_core.messages import AIMessage, message_to_dict

    usage = {"input_tokens": 100, "output_tokens": 5, "total_tokens": 105}
    message = AIMessage("hi", usage_metadata=usage | {"input_token_details": {"cache_read": 70}})
    with Run(kernel) as run:
        for form in (message, message.model_dump_json(), dumps(message), message_to_dict(message)):
            run.observe(form)
    assert counts(kernel, run) == [(100, 70, 5)] * 4


def test_a_status_lines_json_gives_the_current_usage_once_and_the_window(kernel):
    def line(usage):
        context = {"total_input_tokens": 999, "context_window_size": 200, "current_usage": usage}
        return json.dumps({"model": {"id": "opus"}, "context_window": context})

    usage = {"input_tokens": 20, "cache_read_input_tokens": 70, "cache_creation_input_tokens": 10}
    with Run(kernel) as run:
        assert observe(kernel, run.id, line(None)) == 0
        assert run.status().lines["ctx"] == "0/200"
        assert [observe(kernel, run.id, line(usage)) for _ in range(3)] == [100] * 3
        assert run.status().lines["ctx"] == "100/200"
    assert calls_of(kernel, run) == [
        {"kind": "model", "name": "opus", "prompt_tokens": 100, "cached_tokens": 70}
    ]


@pytest.mark.filterwarnings("ignore:This process .* is multi-threaded")
def test_a_forked_childs_call_is_on_record(kernel):
    with Run(kernel) as run:
        (
            child := multiprocessing.get_context("fork").Process(target=run.observe, args=(7,))
        ).start()
        child.join()
    assert counts(kernel, run) == [(7, None, None)]


def test_a_streams_output_is_its_last_count(kernel):
    start = {"message": {"usage": {"input_tokens": 9, "output_tokens": 1}}}
    with Run(kernel) as run:
        run.observe([start, {"type": "message_delta", "usage": {"output_tokens": 42}}])
    assert counts(kernel, run) == [(9, None, 42)]


def test_only_the_latest_calls_stay_but_the_peak_does(kernel, monkeypatch):
    monkeypatch.setattr("inward.runs._calls.MAX_CALLS", 2)
    with Run(kernel) as run:
        for tokens in (9, 1, 2):
            run.observe(tokens)
    assert [prompt for prompt, *_ in counts(kernel, run)] == [1, 2]
    assert get_run(kernel, run.id).conditions["peak_prompt_tokens"] == 9


def test_thinned_samples_span_the_run_and_keep_its_extremes(make_kernel, clock):
    level = [5]
    sensors = [Sensor(keep, lambda _: level[0], keep=keep) for keep in ("highest", "lowest")]
    with Run(kernel := make_kernel(plugin("p", sensors=sensors))) as run:
        for step in range(2 * MAX_SAMPLES + 20):
            clock.advance(1)
            level[0] = {101: 99, 302: 0}.get(step, 5)
            run._entry.sample() if step % 50 == 0 else run._entry._take_sample()
    samples = get_run(kernel, run.id).samples
    assert MAX_SAMPLES / 2 <= len(samples) <= MAX_SAMPLES
    assert {(b.at - a.at).seconds for a, b in pairwise(samples[:-1])} == {4}
    assert [s.readings for s in samples if set(s.readings.values()) != {5}] == [
        {"highest": 99, "lowest": 5},
        {"highest": 5, "lowest": 0},
    ]
    assert samples[-1].at == clock()


@pytest.mark.parametrize(("config", "given"), [({}, False), ({"sampling": False}, None)])
def test_without_sampling_no_sensor_is_read(make_kernel, config, given):
    reads = []
    sensor = Sensor("n", reads.append, finish=reads.append, keep="highest")
    kernel = make_kernel(plugin("p", sensors=[sensor]), config={"runs": config})
    with Run(kernel, sampling=given, sample_seconds=0.01) as run:
        run.observe(5)
    record = get_run(kernel, run.id)
    assert (reads, record.samples, record.conditions) == ([], [], {"peak_prompt_tokens": 5})


def test_a_ledger_of_version_1_is_read_as_it_is_and_migrated_by_a_write(kernel, home):
    with Run(kernel, "old") as old:
        old.observe(5)
    before = get_run(kernel, old.id)
    columns = "keeps_text", "error_output", "warnings"
    drops = "".join(f"ALTER TABLE runs DROP COLUMN {column};" for column in columns)
    execute(home, f"{drops} DROP TABLE calls; DROP TABLE samples; PRAGMA user_version = 1")
    untouched = snapshot(home)
    assert (get_run(kernel, old.id), calls_of(kernel, old), snapshot(home)) == (
        before,
        [],
        untouched,
    )
    with Run(kernel) as new:
        new.observe(6)
    assert (execute(home, ""), new.error, counts(kernel, new)) == (3, None, [(6, None, None)])
    assert get_run(kernel, old.id) == before


@pytest.mark.parametrize("change", ["at = 'then'", "at = 1e99", "kind = 5", "output_tokens = 'x'"])
def test_a_damaged_call_is_named_and_hides_no_run(kernel, home, change):
    with Run(kernel) as run:
        run.observe(5)
    execute(home, f"UPDATE calls SET {change}")
    with pytest.raises(LedgerError, match="the calls of"):
        get_run(kernel, run.id)
    assert len(list_runs(kernel)) == 1


@pytest.fixture
def week(kernel, clock):
    """A run on each day; every other one failed."""
    for day in range(7):
        with Run(kernel, str(day), keep_text=True) as run:
            run.observe(100 * (day + 1), prompt=f"word{day}")
            run.exit_code = day % 2
        clock.advance(86_400)
    return [run.id for run in reversed(list_runs(kernel))]


def test_runs_are_filtered_by_state_and_date(kernel, clock, week):
    since, until = (clock() - timedelta(days=days) for days in (6, 2))
    found = list_runs(kernel, states=["failed"], since=since, until=until)
    assert [run.name for run in found] == ["3", "1"]


def test_pruning_spares_the_latest_and_whatever_is_not_over(kernel, clock, home, week):
    with Run(kernel, "parked") as parked:
        parked.park()
    with Run(kernel, "live"):
        assert prune(kernel, dry_run=True).removed == 7
        assert prune(kernel, before=clock() - timedelta(days=4)).removed == 3
        assert prune(kernel, keep=1).removed == 3
        assert [run.name for run in list_runs(kernel)] == ["live", "parked", "6"]
    assert (home / "runs" / "ledger.sqlite").read_bytes().count(b"word") == 1


def test_the_commands_filter_compare_and_prune_by_the_start_of_an_id(cli, week):
    listed = cli("runs", "list", "--state=FAILED", "--since=2026/08/03", "--until=1h").json
    assert [(run["name"], run["seconds"]) for run in listed] == [("5", 0), ("3", 0)]
    found = cli("runs", "diff", week[0][:-2], week[1][4:-2]).json
    assert (found["b"], found["calls"]["prompt_tokens"]) == (week[1], {"a": 100, "b": 200})
    assert "+100%" in in_terminal(cli, "runs", "diff", *week[:2])
    assert "several ids" in cli("runs", "show", "run_", code=2).error["message"]
    assert "year first" in cli("runs", "list", "--since=3/8/26", code=2).error["message"]
    cli("runs", "prune", code=2)
    assert cli("runs", "prune", "--older-than=1d", "--keep=2").json["removed"] == 5


def test_a_command_reports_its_calls_and_keeps_its_error_output_on_request(cli):
    inward = f"{sys.executable} -m inward runs observe"
    script = (
        f"{inward} --tokens 95 --name m; {inward} --tool grep --error gone; echo oops >&2; exit 3"
    )
    for flags in ((), ("--keep-text",)):
        done = cli("run", "--ctx-limit=100", *flags, "--", "sh", "-c", script, code=3)
        run = cli("runs", "show", cli("runs", "list").json[0]["id"]).json
        assert [(call["kind"], call["name"]) for call in run["calls"]] == [
            ("model", "m"),
            ("tool", "grep"),
        ]
        assert (done.stderr, run.get("error_output")) == ("oops\n", "oops\n" if flags else None)
    shown = cli("runs", "show", run["id"], "--format=text").stdout
    for sign in (
        "95% of the window",
        "the last was grep: gone",
        "Over time",
        "free memory",
        "oops",
    ):
        assert sign in shown


def test_a_starved_machine_is_named(cli, make_kernel, clock):
    sensor = Sensor("cpu_stall_seconds", lambda _: clock().timestamp() / 2, keep="increase")
    with Run(make_kernel(plugin("p", sensors=[sensor]))) as run:
        clock.advance(60)
    assert "waited for a processor for 50%" in cli("runs", "show", run.id, "--format=text").stdout


def test_top_shows_live_runs_with_their_context_and_latest_call(cli, kernel, week):
    with Run(kernel, "agent [b]", situation=Situation(ctx_limit=200)) as run:
        run.observe(CHAT)
        [live] = cli("top").json["runs"]
        assert (live["id"], live["prompt_tokens"], live["latest_call"]["name"]) == (
            run.id,
            100,
            "m",
        )
        shown = in_terminal(cli, "top", "--count=2", "--interval=0.01")
    assert all(text in shown for text in ("agent [b]", "50%", "load_avg_1m"))


def test_the_summary_hides_no_constant_sensor(cli, make_kernel):
    kernel = make_kernel(plugin("p", sensors=[Sensor("gpu.count", lambda _: 2)]))
    for _ in range(2):
        with Run(kernel):
            pass
    assert "gpu.count" in cli("runs", "summary", "--format=text").stdout
