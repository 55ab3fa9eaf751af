"""Labels, rates, levels and the process's id."""

import itertools
import os
import sys
from types import SimpleNamespace

import pytest

from inward import Absent, Sensor
from inward.conditions import as_prometheus, as_record, sense
from inward.runs import Run, get_run
from support import plugin, problems


def in_turn(*readings):
    return lambda _context, left=iter(readings): next(left)  # noqa: B008


def recorded(kernel, samples=0):
    with Run(kernel) as run:
        for _ in range(samples):
            run._entry.sample()
    return get_run(kernel, run.id)


@pytest.mark.parametrize(
    ("keep", "kept"),
    [
        ("highest", {"a": 7, "b": 5, "c": 4}),
        ("lowest", {"a": 1, "b": 5, "c": 2}),
        ("increase", {"a": 6, "b": 0, "c": 2}),
    ],
)
def test_keep_works_for_each_label_as_they_come_and_go(make_kernel, keep, kept):
    read = in_turn(
        {"a": 1, "b": 5}, {"a": 3, "b": None, "c": 2}, {"a": 7, "b": Absent("gone"), "c": 4}
    )
    kernel = make_kernel(plugin("p", sensors=[Sensor("n", read, keep=keep)]))
    assert (recorded(kernel, samples=1).conditions, problems(kernel)) == ({"n": kept}, {})


def test_a_label_that_is_no_number_cannot_be_kept(make_kernel):
    kernel = make_kernel(plugin("p", sensors=[Sensor("n", lambda _: {"a": "x"}, keep="highest")]))
    assert (as_record(sense(kernel)), "only a number" in problems(kernel)["p"]) == ({}, True)


def test_a_counter_reads_as_a_rate_but_reaches_prometheus_as_it_is(make_kernel, monkeypatch):
    ticks = SimpleNamespace(perf_counter=itertools.count(step=2).__next__)
    monkeypatch.setattr("inward.conditions._figures.time", ticks)
    counts = ({"eth0": n, "reset": -n} for n in (10, 30, 50, 100, 200, 210))
    kernel = make_kernel(
        plugin("p", sensors=[Sensor("sent", in_turn(*counts), rate=True, label="card")])
    )
    assert as_record(sense(kernel)) == {"sent": {"eth0": 10}}
    assert 'inward_sent_total{card="eth0"} 50.0' in as_prometheus(kernel)
    assert recorded(kernel, samples=1).conditions == {"sent": {"eth0": 50}}


def test_a_run_warns_of_the_worst_that_it_saw(make_kernel):
    sensors = [
        Sensor("heat", in_turn({"a": 1, "b": 1}, {"a": 95, "b": 2}, {"a": 85}), warn_above=80),
        Sensor("room", in_turn(50, 5, 50), warn_below=10),
        Sensor("end", finish=lambda _: 3, warn_above=2),
    ]
    record = recorded(make_kernel(plugin("p", sensors=sensors)), samples=1)
    assert record.warnings == (
        "heat of a is 95, above 80",
        "room is 5, below 10",
        "end is 3, above 2",
    )
    assert record.conditions["room"] == 50


@pytest.mark.parametrize(
    "command", ["sense", "sense --format=text", "top", "top --format=text", "doctor"]
)
def test_a_level_warns_wherever_sensors_are_shown(run_command, command):
    hot = plugin("p", sensors=[Sensor("heat", lambda _: {"gpu0": 91}, warn_above=80)])
    done = run_command(*command.split(), plugins=[hot])
    assert (done.code, "heat of gpu0 is 91, above 80" in done.stdout + done.stderr) == (0, True)


def test_a_sensor_knows_the_process_of_the_work(cli, make_kernel):
    sensor = Sensor("pid", lambda context: context.run.pid)
    assert recorded(make_kernel(plugin("p", sensors=[sensor]))).conditions == {"pid": os.getpid()}
    declared = "inward.Sensor('pid', lambda context: context.run.pid, run_only=True)"
    cli.install("pid", f"@inward.hookimpl\ndef inward_sensors():\n    yield {declared}")
    pid = cli("run", "--", sys.executable, "-c", "import os; print(os.getpid())").json
    assert cli("runs", "list").json[0]["conditions"]["pid"] == pid


def test_a_counters_level_is_for_its_growth_in_a_run(make_kernel):
    errors = Sensor("errors", in_turn(5000, 5000, 5011), keep="increase", warn_above=10)
    kernel = make_kernel(plugin("p", sensors=[errors]))
    assert (sense(kernel)[0].warning, recorded(kernel).warnings) == (
        None,
        ("errors is 11, above 10",),
    )


def test_a_sensor_may_have_several_labels(make_kernel):
    reading = {(0, "user"): 1.5, ("1", 'a,"b'): 2}
    sensors = [
        Sensor("cpu", lambda _: reading, label=("core", "mode"), keep="increase"),
        Sensor("flat", lambda _: {"0": 1}, label=("core", "mode")),
    ]
    kernel = make_kernel(plugin("p", sensors=sensors))
    assert as_record(sense(kernel)) == {"cpu": {"0,user": 1.5, '1,"a,""b"': 2}}
    assert as_prometheus(kernel).splitlines()[2:] == [
        'inward_cpu_total{core="0",mode="user"} 1.5',
        r'inward_cpu_total{core="1",mode="a,\"b"} 2.0',
    ]
    with pytest.raises(ValueError, match="must match"):
        Sensor("cpu", dict, label=("core", "Mode"))
