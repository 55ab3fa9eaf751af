import pytest

from inward import Absent, Sensor
from inward.conditions import as_record, sense
from support import plugin, problems


def read(make_kernel, value, **options):
    kernel = make_kernel(plugin("p", sensors=[Sensor("x", lambda _: value, **options)]))
    return kernel, sense(kernel)


@pytest.mark.parametrize("value", [0, False, "", 1.5, {"a": None}, [1, "b"]])
def test_any_json_value_is_a_reading(make_kernel, value):
    assert as_record(read(make_kernel, value)[1]) == {"x": value}


@pytest.mark.parametrize(("value", "reason"), [(None, "no reading"), (Absent("off"), "off")])
def test_an_absence_is_no_problem_and_no_key(make_kernel, value, reason):
    kernel, readings = read(make_kernel, value)
    assert readings[0].value == Absent(reason)
    assert as_record(readings) == {}
    assert not kernel.problems


@pytest.mark.parametrize("value", [object(), float("nan"), {1, 2}, b"x", "x" * 70_000])
def test_nonsense_is_absent_and_reported(make_kernel, value):
    kernel, readings = read(make_kernel, value)
    assert as_record(readings) == {}
    assert problems(kernel)["p"].startswith("sensor x: ")


def test_only_a_number_has_an_extreme(make_kernel):
    kernel, _ = read(make_kernel, "high", keep="highest")
    assert "only a number" in problems(kernel)["p"]
