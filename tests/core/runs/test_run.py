import sqlite3
from contextlib import closing

import pytest

from inward import InwardError, Sensor, UsageError
from inward.runs import Run, UnknownRunError, current_situation, get_run, list_runs, observe
from inward.status import Situation
from support import plugin, snapshot, wait_until


@pytest.fixture
def situation(tmp_path):
    return lambda **values: Situation(worktree=tmp_path, **values)


def test_the_record_holds_the_peak_of_the_calls(kernel, situation):
    with Run(kernel, "job", situation=situation(ctx_limit=60_000)) as run:
        for tokens in (4_000, 30_000, 6_000):
            run.observe(tokens)
        assert run.status().lines["ctx"] == "6000/60000"
    record = get_run(kernel, run.id)
    assert (record.name, record.state, record.exit_code) == ("job", "succeeded", 0)
    assert record.conditions == {"peak_prompt_tokens": 30_000, "peak_context_pressure": 0.5}


@pytest.mark.parametrize(
    ("limit", "tokens", "conditions"),
    [
        (100, 0, {}),
        (None, 7, {"peak_prompt_tokens": 7}),
        (100, 150, {"peak_prompt_tokens": 150, "peak_context_pressure": 1.5}),
    ],
)
def test_pressure_is_unclamped_or_absent(kernel, situation, limit, tokens, conditions):
    with Run(kernel, situation=situation(ctx_limit=limit)) as run:
        run.observe(tokens)
    assert get_run(kernel, run.id).conditions == conditions


@pytest.mark.parametrize(
    ("error", "code"), [(ValueError(), 1), (SystemExit(7), 7), (KeyboardInterrupt(), 130)]
)
def test_an_exception_is_recorded_and_passed_on(kernel, error, code):
    with pytest.raises(type(error)), Run(kernel):
        raise error
    [record] = list_runs(kernel)
    assert (record.state, record.exit_code) == ("failed", code)


def test_sensors_are_read_at_the_start_along_the_way_and_at_the_end(make_kernel):
    level = [5]
    sensors = [
        Sensor("level", lambda _: level[0], order=1),
        Sensor("highest", lambda _: level[0], keep="highest", order=70),
        Sensor("lowest", lambda _: level[0], keep="lowest", order=71),
        Sensor("change", finish=lambda context: level[0] - context.run.start["level"], order=72),
        Sensor("seen", finish=lambda context: context.run.peak_prompt_tokens, order=73),
    ]
    kernel = make_kernel(plugin("p", sensors=sensors))
    with Run(kernel, sample_seconds=0.01) as run:
        run.observe(12)
        level[0] = 9
        wait_until(lambda: get_run(kernel, run.id).conditions["highest"] == 9)
        level[0] = 3
    expected = {"level": 5, "peak_prompt_tokens": 12, "highest": 9, "lowest": 3}
    expected |= {"change": -2, "seen": 12}
    # Read by a kernel without the pack: its keys survive, in their order.
    assert list(get_run(make_kernel(), run.id).conditions.items()) == list(expected.items())


def test_children_neighbours_and_background_work(kernel, situation):
    with Run(kernel, situation=situation(addr="work")) as parent:
        with (
            Run(kernel, situation=situation(addr="work/review"), resident=True) as child,
            Run(kernel, "sum", situation=situation(addr="work/sum"), background=True) as work,
            Run(kernel, "far", situation=situation(addr="workshop"), background=True),
        ):
            lines = parent.status().lines
            assert lines["children"] == "work/review (resident)"
            assert lines["backlog"] == f"{work.id} sum (run)"
            assert (lines["neighbours"], work.status().lines["neighbours"]) == ("0", "2")
            assert child.status().lines["children"] == "work/sum (ephemeral)"
        assert current_situation(kernel).addr == "work"
        assert parent.status().lines["children"] == parent.status().lines["backlog"] == "none"


def test_the_host_supplies_the_time_and_may_supply_any_live_value(kernel, situation, clock):
    with Run(kernel, situation=situation()) as run:
        assert run.status().lines["now"] == "not stamped"
        run.status(now=clock())
        clock.advance(60)
        lines = run.status(neighbours=9).lines
    assert (lines["now"], lines["neighbours"]) == ("2026-08-01T12:00:07Z", "9")


def test_runs_list_newest_first_and_by_name(kernel):
    for name in "aba":
        with Run(kernel, name):
            pass
    assert [run.name for run in list_runs(kernel, limit=2)] == ["a", "b"]
    assert len(list_runs(kernel, name="a")) == 2


def test_only_a_live_run_takes_only_a_count(kernel):
    with Run(kernel) as run, pytest.raises(UsageError):
        run.observe(-1)
    with pytest.raises(InwardError, match="is over"):
        observe(kernel, run.id, 5)
    with pytest.raises(UnknownRunError):
        observe(kernel, "run_none", 5)


def test_reading_writes_nothing(kernel, home):
    with Run(kernel) as run:
        before = snapshot(home)
        assert current_situation(kernel, run_id=run.id).neighbours == 0
        assert list_runs(kernel)[0].state == "running"
        assert snapshot(home) == before


def test_a_broken_ledger_fails_no_work_and_fakes_no_zero(kernel, home, situation):
    (home / "runs").mkdir(parents=True)
    (home / "runs" / "ledger.sqlite").write_text("not a database" * 20)
    with Run(kernel, situation=situation()) as run:
        run.observe(5)
        lines = run.status().lines
    assert not run.recorded
    assert "ledger" in run.error.message
    assert (lines["ctx"], lines["backlog"]) == ("5/unknown", "none")
    assert lines["neighbours"].startswith("unreadable: ")


def test_a_newer_ledger_is_refused_by_name_and_left_alone(kernel, home):
    with Run(kernel):
        pass
    with closing(sqlite3.connect(home / "runs" / "ledger.sqlite")) as database:
        database.execute("PRAGMA user_version = 99")
    before = snapshot(home)
    with Run(kernel) as run, pytest.raises(InwardError, match="version 99"):
        list_runs(kernel)
    assert run.error.code == "E_NEWER_FORMAT"
    assert snapshot(home) == before


def test_a_parked_run_goes_on_with_its_record(make_kernel):
    level = [5]
    kinds = {"start": None, "highest": "highest", "increase": "increase"}
    kernel = make_kernel(
        plugin("p", sensors=[Sensor(n, lambda _: level[0], keep=k) for n, k in kinds.items()])
    )
    with Run(kernel) as run:
        run.park()
        level[0] = 7
    assert [found.id for found in list_runs(kernel, parked=True)] == [run.id]
    level[0] = 100
    with Run(kernel, run_id=run.id):
        level[0] = 101
    [record] = list_runs(kernel)
    assert (record.state, record.conditions) == (
        "succeeded",
        {"start": 5, "highest": 101, "increase": 3},
    )
