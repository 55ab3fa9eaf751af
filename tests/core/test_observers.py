import logging
import sys
import threading

import pytest

from inward import Observer, Sensor, internalize
from inward.runs import Run, get_run
from support import plugin, problems, profile


def watching(make_kernel, *observers, **hooks):
    return make_kernel(plugin("p", observers=observers, **hooks))


def test_an_observer_is_told_of_a_run_its_builds_and_its_leases_in_order(make_kernel, source):
    events = []
    kernel = watching(
        make_kernel,
        Observer("all", lambda event, _: events.append(event)),
        sensors=[Sensor("n", lambda _: 4, keep="highest")],
        internalizer_profiles=[profile()],
    )
    with Run(kernel) as run:
        for _ in range(2):  # a cache hit is no build
            made = internalize.create(kernel, source, model="m", profile="upper")
        with internalize.Lease(kernel, made.artifact_id, session="s"):
            run.observe(5, prompt="private")
    kernel.wait_for_observers()
    kinds = "run.started build.started build.ended lease.started"
    kinds += " run.call lease.ended run.sample run.ended"
    assert [(e.kind, e.run_id) for e in events] == [(kind, run.id) for kind in kinds.split()]
    details = {event.kind: event.detail for event in events}
    assert (
        details["build.ended"].artifact_id == details["lease.ended"].artifact_id == made.artifact_id
    )
    assert (details["run.call"].prompt_tokens, details["run.call"].prompt) == (5, None)
    assert details["run.sample"].readings == {"n": 4}
    assert details["run.ended"] == get_run(kernel, run.id)


def test_a_failed_build_is_told_with_its_error(make_kernel, source):
    events = []
    observer = Observer("o", lambda event, _: events.append(event), events="build.ended")
    kernel = watching(make_kernel, observer, internalizer_profiles=[profile(build=lambda _: 1 / 0)])
    with pytest.raises(internalize.ProfileError):
        internalize.create(kernel, source, model="m", profile="upper")
    kernel.wait_for_observers()
    assert ["ZeroDivisionError" in event.detail.error for event in events] == [True]


def test_a_stuck_or_broken_observer_costs_only_itself(make_kernel, hang, monkeypatch, caplog):
    monkeypatch.setattr("inward._observing.MAX_WAITING_EVENTS", 3)
    ended = threading.Event()
    kernel = watching(
        make_kernel,
        Observer("stuck", hang, grace_seconds=0),
        Observer("broken", lambda *_: sys.exit(3), events="run.started"),
        Observer("good", lambda *_: ended.set(), events="run.ended"),
    )
    with caplog.at_level(logging.WARNING, "inward"):
        with Run(kernel) as run:
            for tokens in range(5):
                run.observe(tokens)
        assert ended.wait(60)
        kernel.wait_for_observers()
    assert (run.error, len(get_run(kernel, run.id).calls)) == (None, 5)
    for problem in ("broken: SystemExit", "stuck: over 3 events behind", "stuck: not done"):
        assert problem in problems(kernel)["p"]
        assert problem in caplog.text


def test_a_hook_that_hangs_holds_up_no_run(make_kernel, hang):
    config = {"plugins": {"deadline_seconds": 3600}}
    with Run(make_kernel(plugin("p", observers=lambda: hang()), config=config)) as run:
        run.observe(1)
    assert run.recorded


def test_the_command_line_lets_observers_finish_and_survives_a_broken_option(cli, tmp_path):
    cli.install(
        "watcher",
        f"""
        import time
        def note(event, context):
            time.sleep(0.1)
            open({str(tmp_path / "seen")!r}, "w").write(event.detail.state)
        @inward.hookimpl
        def inward_observers():
            yield inward.Observer("note", note, events="run.ended", grace_seconds=10)
            yield inward.Observer("stuck", lambda *_: time.sleep(3600))
        @inward.hookimpl
        def inward_run_options():
            yield inward.RunOption("broken", lambda *_: 1 / 0)
            yield inward.RunOption("name", print)
        """,
    )
    done = cli("run", "--broken", "--", "sh", "-c", "exit 4", code=4, env={"INWARD_LOG": "warning"})
    assert (tmp_path / "seen").read_text() == "failed"
    for line in (
        "--broken: ZeroDivisionError",
        "run-option name",
        "WARNING inward: plugin watcher",
    ):
        assert line in done.stderr
