import pytest

from inward import Capability, Probe, TierResolver
from inward.capabilities import advertise, external_mount
from inward.storage import to_data
from support import plugin, problems


def test_capabilities_sort_by_id_and_may_repeat(make_kernel):
    probes = [
        Probe("b", lambda _: [Capability("x.gpu", attrs={"n": 2}), Capability("os.linux")]),
        Probe("a", lambda _: [Capability("x.gpu", attrs={"n": (1, "one")}, state="busy")]),
        Probe("c", lambda _: None),
    ]
    usual = {"provenance": "probed", "state": "available", "exclusive": False}
    assert to_data(advertise(make_kernel(plugin("p", capability_probes=probes)))) == [
        {"id": "os.linux"} | usual,
        {"id": "x.gpu", "attrs": {"n": [1, "one"]}} | usual | {"state": "busy"},
        {"id": "x.gpu", "attrs": {"n": 2}} | usual,
    ]


@pytest.mark.parametrize("name", ["gpu", "X.gpu", "x..y", "x.-y", "x.y\n", "a.b.c.d.e.f.g.h.i"])
def test_a_malformed_id_is_refused(name):
    with pytest.raises(ValueError, match="must match"):
        Capability(name)


@pytest.mark.parametrize("value", [None, {"a": 1}, [[1]], float("inf"), b"x"])
def test_attributes_are_flat(value):
    with pytest.raises(ValueError, match="flat list"):
        Capability("x.y", attrs={"a": value})


def test_a_probe_that_gives_nonsense_hides_no_other(make_kernel):
    probes = [Probe("bad", lambda _: ["x.y"]), Probe("good", lambda _: [Capability("x.z")])]
    kernel = make_kernel(plugin("p", capability_probes=probes))
    assert advertise(kernel) == [Capability("x.z")]
    assert "gave a str, not a Capability" in problems(kernel)["p"]


def test_a_tier_is_that_of_the_resolved_path(make_kernel, tmp_path):
    drive = tmp_path / "drive"
    drive.mkdir()
    (tmp_path / "cache").symlink_to(drive)
    resolver = TierResolver("r", lambda path, _: drive if path.is_relative_to(drive) else None)
    kernel = make_kernel(plugin("p", tier_resolvers=[resolver]))
    assert external_mount(kernel, tmp_path / "cache" / "model") == drive
    assert external_mount(kernel, tmp_path / "other") is None
