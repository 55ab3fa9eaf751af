import json

import pytest

from inward import Sensor, UsageError
from inward.runs import Run, get_run, list_runs, prompt_tokens, summarize
from support import plugin
from support.terminal import in_terminal

ANTHROPIC = {"input_tokens": 20, "cache_read_input_tokens": 70, "cache_creation_input_tokens": 10}
RESPONSES = {
    "chat": {"usage": {"prompt_tokens": 100, "prompt_tokens_details": {"cached_tokens": 70}}},
    "responses": {"usage": {"input_tokens": 100, "input_tokens_details": {"cached_tokens": 70}}},
    "anthropic": {"type": "message", "usage": ANTHROPIC},
    "anthropic, no cache": {"usage": {"input_tokens": 100, "cache_read_input_tokens": None}},
    "anthropic, streamed": {"type": "message_start", "message": {"usage": ANTHROPIC}},
    "only the usage": ANTHROPIC,
    "ollama": {"message": {"content": "hi"}, "done": True, "prompt_eval_count": 100},
    "llama-server": {"tokens_evaluated": 100, "timings": {"prompt_n": 30, "cache_n": 70}},
    "llama-server, streamed": {"choices": [], "timings": {"prompt_n": 30, "cache_n": 70}},
}


@pytest.mark.parametrize("dialect", RESPONSES)
def test_every_dialect_counts_the_whole_prompt_once(dialect):
    text = json.dumps(response := RESPONSES[dialect])
    stream = f'event: x\r\ndata: {{"usage": null}}\r\n\r\ndata: {text}\r\n\r\ndata: [DONE]\r\n'
    forms = [response, text, text.encode("utf-8-sig"), f"{{}}\n{text}\n", stream.encode("utf-16")]
    assert [prompt_tokens(form) for form in forms] == [100] * 5


@pytest.mark.parametrize(
    "response", ["", "100", {}, {"usage": {"prompt_tokens": "9"}}, -1, True, None]
)
def test_what_has_no_count_is_refused(response):
    with pytest.raises(UsageError):
        prompt_tokens(response)


def test_a_counter_is_recorded_as_its_increase(make_kernel):
    counter = iter([40, 43])
    kernel = make_kernel(
        plugin("p", sensors=[Sensor("n", lambda _: next(counter), keep="increase")])
    )
    with Run(kernel) as run:
        assert get_run(kernel, run.id).conditions == {"n": 0}
    assert get_run(kernel, run.id).conditions == {"n": 3}


@pytest.fixture
def busy_ledger(make_kernel):
    """Five jobs went well at a low load, and five failed at a high one."""
    now = {}
    names = "load_avg_1m", "nested", "text"
    kernel = make_kernel(plugin("p", sensors=[Sensor(n, lambda _, n=n: now.get(n)) for n in names]))
    for load in range(10):
        now = {"load_avg_1m": load, "text": "x"} | ({"nested": {"a": 2}} if load < 3 else {})
        with Run(kernel, "job") as run:
            run.exit_code = int(load >= 5)
    with Run(kernel, "other"):
        return kernel


def test_failed_runs_stand_beside_successful_ones(busy_ledger, monkeypatch):
    monkeypatch.setattr("inward.runs._ledger._PAGE", 3)
    summary = summarize(busy_ledger, name="job")
    assert summary.runs == {"succeeded": 5, "failed": 5, "lost": 0}
    load, nested = summary.sensors["load_avg_1m"], summary.sensors["nested.a"]
    assert (load.succeeded.median, load.failed.median, load.failed_higher) == (2, 7, 1)
    assert (nested.succeeded.count, nested.failed.count, nested.failed.mean) == (3, 0, None)
    assert len(list_runs(busy_ledger, limit=7)) == 7


@pytest.mark.slow
def test_the_charts_show_what_failures_go_with(busy_ledger, cli):
    assert "higher in failures" in in_terminal(cli, "runs", "summary", "--name", "job")
    assert "━━━━━" in in_terminal(cli, "runs", "list", columns=130)
    assert "█" in in_terminal(cli, "runs", "list", columns=80)
    assert "live" in in_terminal(cli, "sense", "--watch", "0.01", "--count", "3")
    lines = cli("sense", "--watch", "0.01", "--count", "3").stdout.splitlines()
    assert ["load_avg_1m" in json.loads(line) for line in lines] == [True] * 3
