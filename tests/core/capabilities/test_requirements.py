import json
import re
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from inward import Capability, InwardError, UsageError
from inward.capabilities import Predicate, Requirement, check, feature_file
from inward.storage import read_input_records

EXPIRY = datetime(2026, 8, 1, 13, tzinfo=UTC)
ATTRS = {"n": 1, "on": True, "name": "a", "list": ["a", 1]}


def reason(offered, **wanted):
    [verdict] = check([Requirement(**wanted)], offered)
    assert verdict.satisfied == (verdict.reason is None)
    return verdict.reason


@pytest.mark.parametrize(
    ("holding", "failing"),
    [
        (("n", "eq", 1.0), ("n", "eq", True)),
        (("on", "eq", True), ("on", "eq", 1)),
        (("n", "gte", 1), ("on", "gte", 1)),
        (("n", "lte", 1), ("n", "lte", 0.5)),
        (("name", "in", ["a", "b"]), ("on", "in", [1])),
        (("list", "has", 1), ("list", "has", True)),
        (("list", "eq", ["a", 1]), ("name", "has", "a")),
        (("name", "eq", "a"), ("name", "gte", 0)),
    ],
)
def test_each_operator_and_a_boolean_is_never_a_number(holding, failing):
    offered = [Capability("x.y", attrs=ATTRS)]
    assert reason(offered, id="x.y", where=[Predicate(*holding)]) is None
    assert f"x.y fails {failing[0]} {failing[1]}" in reason(
        offered, id="x.y", where=[Predicate(*failing)]
    )


def test_all_predicates_hold_on_one_capability_and_each_counts_once():
    offered = [
        Capability("x.y", attrs={"a": 1}),
        Capability("x.z", attrs={"b": 1}),
        Capability("xx.y"),
    ]
    both = [Predicate("a", "eq", 1), Predicate("b", "eq", 1)]
    assert reason(offered, id_prefix="x", where=both) == "x.y has no b; x.z has no a"
    assert reason(offered, id_prefix="x.", count=2) is None
    assert reason(offered, id_prefix="x", count=3) == "2 of the 3 needed match"
    assert reason(offered, id="x.w") == "no such capability is advertised"


@pytest.mark.parametrize(
    ("offer", "wanted", "matches"),
    [
        ({"state": "degraded"}, {}, False),
        ({"state": "reserved"}, {}, False),
        ({"state": "busy"}, {}, True),
        ({"state": "busy", "exclusive": True}, {}, False),
        ({"state": "busy"}, {"exclusive": True}, False),
        ({"exclusive": True}, {"exclusive": True}, True),
        ({"provenance": "probed"}, {"min_provenance": "measured"}, False),
        ({"provenance": "measured"}, {"min_provenance": "probed"}, True),
    ],
)
def test_state_and_provenance(offer, wanted, matches):
    assert (reason([Capability("x.y", **offer)], id="x.y", **wanted) is None) == matches


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        ({}, "either id or id_prefix"),
        ({"id": "x.y", "wehre": []}, "wehre"),
        ([{"id": "x.y", "count": 0}], "count"),
        (
            {"id": "x.y", "where": [{"attr": "a", "op": "gt", "value": 1}]},
            r"one of eq, gte, .* at where\[0\].op",
        ),
        ({"id": "x.y", "where": [{"attr": "a", "op": "gte", "value": "8GB"}]}, "takes a number"),
        (["x.y"], "expected an object"),
    ],
)
def test_a_mistake_in_the_file_is_named(tmp_path, data, cause):
    (tmp_path / "needs.json").write_text(json.dumps(data))
    with pytest.raises(UsageError, match=cause):
        read_input_records(tmp_path / "needs.json", Requirement, forbid_unknown=True)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_the_command_exits_by_the_verdict(cli, tmp_path, encoding):
    memory = {"id": "mem.system", "where": [{"attr": "total", "op": "gte", "value": 10**18}]}
    (tmp_path / "needs.json").write_text(json.dumps([{"id_prefix": "cpu"}, memory]), encoding)
    verdicts = cli("capabilities", "--require", tmp_path / "needs.json", code=1).json[
        "requirements"
    ]
    assert [verdict["satisfied"] for verdict in verdicts] == [True, False]
    assert "fails total gte" in verdicts[1]["reason"]
    assert cli("capabilities", "--require", "-", input='{"id": "os.linux"}').json["satisfied"]


def test_the_feature_file_has_only_what_is_available():
    offered = [
        *(Capability("a.gpu", attrs={"model": "Big (R) 9", "free": n}) for n in (1, 2)),
        Capability("model.present", attrs={"shards": ["model:" + "a" * 64, "b" * 64]}),
        Capability("model.present", attrs={"shards": ["model:" + "c" * 64]}, state="degraded"),
        Capability("x.y", attrs={"tags": ["p"], "on": False}),
    ]
    text = feature_file(offered, expires_at=EXPIRY).replace(
        "feature.node.kubernetes.io/inward.", ""
    )
    assert text.splitlines() == [
        "# +expiry-time=2026-08-01T13:00:00Z",
        *("a.gpu=true", "a.gpu.count=2", "a.gpu.model=Big-R-9"),
        *("model.present=true", f"model.{'a' * 32}=true"),
        *("x.y=true", "x.y.on=false", "x.y.tags.p=true"),
    ]


VALUES = st.text(max_size=100) | st.integers() | st.floats(-1e30, 1e30) | st.booleans()


@given(st.dictionaries(st.text(max_size=100), VALUES | st.lists(VALUES, max_size=3), max_size=5))
def test_every_label_is_valid_in_kubernetes(attrs):
    word = "[A-Za-z0-9]([A-Za-z0-9_.-]{0,61}[A-Za-z0-9])?"
    for line in feature_file([Capability("x.y_", attrs=attrs)], expires_at=EXPIRY).splitlines()[1:]:
        assert re.fullmatch(rf"feature\.node\.kubernetes\.io/{word}=({word})?", line)


def test_a_file_that_would_be_ignored_is_not_written():
    with pytest.raises(InwardError, match="reads at most 65,536"):
        feature_file([Capability(f"x.n{n}") for n in range(2000)], expires_at=EXPIRY)
