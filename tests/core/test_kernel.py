import itertools
import pickle
import sys
import threading
import types
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module

import attrs
import pytest

import inward
from inward import Sensor
from inward.conditions import as_record, sense
from inward.storage import NewerFormatError
from support import plugin, problems, wait_until


def constant(name, value, **options):
    return Sensor(name, lambda _: value, **options)


GOOD = plugin("good", sensors=[constant("fine", 1)])


def test_order_does_not_depend_on_the_order_of_loading(make_kernel):
    plugins = [
        plugin("one", sensors=[constant("b", 1), constant("z", 1, order=5)]),
        plugin("two", sensors=[constant("a", 1)]),
        plugin("three", sensors=[constant("c", 1), constant("y", 1, order=5)]),
    ]
    for shuffled in itertools.permutations(plugins):
        kernel = make_kernel(*shuffled)
        assert [s.name for s in kernel.declared(Sensor)] == ["y", "z", "a", "b", "c"]
        assert [p.name for p in kernel.plugins] == ["one", "three", "two"]


@pytest.mark.parametrize(("order", "winner", "loser"), [(1000, "a", "b"), (1, "b", "a")])
def test_the_lower_order_then_distribution_wins_a_name(make_kernel, order, winner, loser):
    kernel = make_kernel(
        plugin("b", sensors=[constant("x", "b", order=order)]),
        plugin("a", sensors=[constant("x", "a")]),
    )
    assert as_record(sense(kernel)) == {"x": winner}
    assert list(problems(kernel)) == [loser]
    assert f"both {winner} and {loser}" in problems(kernel)[loser]


def test_the_config_settles_a_conflict(make_kernel, configure):
    configure('[plugins.prefer.sensor]\nx = "Pack_B"')
    kernel = make_kernel(*(plugin(n, sensors=[constant("x", n)]) for n in ("pack-a", "pack-b")))
    assert as_record(sense(kernel)) == {"x": "pack-b"}
    assert not kernel.problems


def test_hooks_are_called_anew_each_time(make_kernel):
    counter = itertools.count()
    kernel = make_kernel(plugin("p", sensors=lambda: [constant(f"n{next(counter)}", 1)]))
    assert [kernel.declared(Sensor)[0].name for _ in range(2)] == ["n0", "n1"]


def test_a_hook_may_ask_for_the_context(make_kernel, home, clock):
    seen = []
    make_kernel(plugin("p", sensors=lambda context: seen.append(context))).declared(Sensor)
    assert (seen[0].home, seen[0].now, seen[0].config, seen[0].run) == (home, clock(), {}, None)


def yields_then_raises():
    yield constant("early", 1)
    raise RuntimeError("boom")


@pytest.mark.parametrize(
    ("hook", "problem", "also"),
    [
        (yields_then_raises, "RuntimeError: boom", {"early": 1}),
        (lambda: sys.exit(3), "SystemExit: 3", {}),
        (lambda: 42, "not iterable", {}),
        (lambda: ["text", constant("late", 1)], "yielded a str, not a Sensor", {"late": 1}),
        (lambda: itertools.repeat(constant("x", 1)), "more than 10,000", {}),
        (lambda: [Sensor("two\nlines", print)], "is no sensor name", {}),
        (lambda: [Sensor("x", 5)], "neither callable", {}),
        (lambda: [Sensor("x")], "needs `read`", {}),
        (lambda: [Sensor("x", "no_such_module:read")], "No module named", {}),
        (lambda nonsense: [], "nonsense", {}),
    ],
)
def test_a_faulty_hook_costs_only_its_own_plugin(make_kernel, hook, problem, also):
    kernel = make_kernel(GOOD, plugin("bad", sensors=hook))
    assert as_record(sense(kernel)) == {"fine": 1} | also
    assert list(problems(kernel)) == ["bad"]
    assert problem in problems(kernel)["bad"]


def test_a_misspelt_hook_fails_its_plugin_with_a_hint(make_kernel):
    kernel = make_kernel(GOOD, plugin("typo", sensor=[], sensors=[constant("other", 2)]))
    assert [p.state for p in kernel.plugins] == ["loaded", "failed"]
    assert kernel.plugins[1].error == "unknown hook inward_sensor; did you mean inward_sensors?"
    assert as_record(sense(kernel)) == {"fine": 1}


def test_a_forgotten_decorator_is_named(make_kernel):
    module = types.ModuleType("plain")
    module.inward_sensors = lambda: []  # noqa: PIE807
    assert "lacks the decorator" in make_kernel(module).plugins[0].error


def test_a_stuck_provider_is_not_called_again(make_kernel, configure, hang):
    configure("[plugins]\ndeadline_seconds = 0.3")
    kernel = make_kernel(GOOD, plugin("slow", sensors=[Sensor("stuck", hang)]))
    assert sense(kernel)[1].value == inward.Absent("no answer within 0.3 s")
    threads = threading.active_count()
    for _ in range(20):
        fine, stuck = sense(kernel)
        assert (fine.value, stuck.value.reason) == (1, "still stuck in an earlier call")
    assert threading.active_count() <= threads + 1


@pytest.mark.slow
def test_a_provider_that_waits_longer_for_others_is_waited_for(
    make_kernel, configure, hang, monkeypatch
):
    """The machine seems busy to the inner call, and idle a moment later to the outer one."""
    seen = iter([3])
    monkeypatch.setattr("inward._isolation.slowdown", lambda: next(seen, 1))
    configure("[plugins]\ndeadline_seconds = 1")

    def consulting(context):
        probes = context.kernel.providers(inward.Probe)
        return len(context.kernel.consult(probes, hang, share=0.4))

    sensors, probes = [Sensor("outer", consulting)], [inward.Probe("inner", hang)]
    kernel = make_kernel(plugin("p", sensors=sensors, capability_probes=probes))
    assert as_record(sense(kernel)) == {"outer": 1}


def test_providers_run_side_by_side(make_kernel):
    meeting = threading.Barrier(3, timeout=2)
    sensors = [Sensor(name, lambda _: meeting.wait()) for name in "abc"]
    assert sorted(as_record(sense(make_kernel(plugin("p", sensors=sensors)))).values()) == [0, 1, 2]


@attrs.frozen
class Engine(inward.Declaration):
    kind = "engine"


class EngineSpecs:
    @inward.hookspec(Engine)
    def inward_engines(self, context): ...


def test_a_plugin_adds_a_hook_that_an_earlier_plugin_implements(make_kernel):
    kernel = make_kernel(plugin("a", engines=[Engine("v8")]), plugin("z", hookspecs=[EngineSpecs]))
    assert kernel.declared(Engine) == [Engine("v8")]
    assert not kernel.problems


def test_an_optional_hook_may_lack_its_specification(make_kernel):
    module = plugin("a", sensors=[constant("x", 1)])
    module.inward_engines = inward.hookimpl(optionalhook=True)(lambda: [Engine("v8")])
    assert make_kernel(module).plugins[0].state == "loaded"


def test_kernels_share_nothing(make_kernel):
    make_kernel(GOOD)
    assert make_kernel().declared(Sensor) == []


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[plugins", "config.toml"),
        ("[plugins]\ndisable = 'noop'", "expected list, found 'noop' at disable"),
        ("[plugins]\ndeadline_seconds = 'soon'", "expected float"),
        ("[plugins]\ndeadline_seconds = 0", "must be > 0"),
        ("[plugins]\ndedline = 1", "dedline"),
        ("plugins = 1", "expected an object"),
    ],
)
def test_a_wrong_config_names_the_cause(make_kernel, configure, text, cause):
    configure(text)
    with pytest.raises(inward.InwardError, match=cause):
        make_kernel()


def test_a_config_saved_on_windows_is_read(make_kernel, configure):
    configure('\ufeff[plugins]\r\ndisable = ["good"]\r\n')
    assert make_kernel(GOOD).plugins[0].state == "disabled"


def test_the_data_folder_of_decapod_means_its_parent(tmp_path):
    assert inward.Kernel(home=tmp_path / ".decapod" / "data").home == tmp_path / ".decapod"
    assert inward.Kernel(home=tmp_path / "data").home == tmp_path / "data"


def test_a_second_hook_for_one_kind_fails_its_plugin(make_kernel):
    class Hooks:
        @staticmethod
        @inward.hookspec(Sensor)
        def inward_more_sensors(): ...

    kernel = make_kernel(GOOD, plugin("rival", hookspecs=[Hooks]))
    assert "has a hook already" in problems(kernel)["rival"]
    assert as_record(sense(kernel)) == {"fine": 1}


@pytest.mark.parametrize(
    "error",
    [inward.InwardError("No.", recovery="Do.", code="E_X"), NewerFormatError("a.json", 2, 1)],
)
def test_an_error_can_leave_a_process_pool(error):
    copy = pickle.loads(pickle.dumps(error))
    assert (type(copy), copy.as_data()) == (type(error), error.as_data())


def test_a_deferred_function_waits_for_the_thread_that_imports_its_package(tmp_path, monkeypatch):
    (package := tmp_path / "slow_package").mkdir()
    (package / "inner.py").write_text("import sys; value = lambda: sys.modules[__package__].LAST")
    (package / "__init__.py").write_text("import time; time.sleep(0.2); LAST = 7")
    monkeypatch.syspath_prepend(tmp_path)
    with ThreadPoolExecutor() as pool:
        pool.submit(import_module, "slow_package")
        wait_until(lambda: "slow_package" in sys.modules)
        assert inward.deferred("slow_package.inner:value")() == 7
