import pytest

import inward_models as models
from inward import Capability

GIB = 1 << 30


@pytest.fixture
def model(kernel, folder):
    return models.adopt(kernel, folder, name="m", redistributable=True)


@pytest.fixture
def shards(model):
    """The hashes of the shard of 1,000 bytes, and of the one of 2,000."""
    return [file.blake3 for file in model.files if file.role == "weights"]


def node(*shards, state="degraded", free=2 * GIB):
    storage = Capability("store.tier.internal", attrs={} if free is None else {"free": free})
    return [Capability("model.present", attrs={"shards": shards}, state=state), storage]


def test_a_whole_available_holder_wins_and_ties_go_by_name(kernel, model, shards):
    whole = f"model:{model.id}", *shards
    nodes = {"a": node(*whole), "b": node(*whole, state="busy")}
    nodes |= {name: node(*whole, state="available", free=0) for name in "dc"}
    placement = models.place(kernel, "m", nodes)
    assert (placement.decision, placement.node) == ("run", "c")
    models.revoke(kernel, model.id)
    assert "revoked" in models.place(kernel, "m", nodes).reason


def test_the_node_that_lacks_least_and_has_room_fetches(kernel, model, shards):
    nodes = {
        "detached": node(f"model:{model.id}", *shards),
        "full": node(shards[1], free=GIB + 999),
        "unknown": node(shards[1], free=None),
        "z": node(shards[0], free=GIB + 2000),
    }
    placement = models.place(kernel, "m", nodes, allow_transfer=True)
    assert (placement.decision, placement.node) == ("fetch", "z")
    assert (placement.missing_bytes, placement.missing_shards) == (2000, (shards[1],))
    del nodes["z"], nodes["detached"]
    reason = models.place(kernel, "m", nodes, allow_transfer=True).reason
    assert "full needs 1,073,742,824 bytes, and has 1,073,742,823" in reason
    assert "free space is unknown" in reason


def test_a_transfer_needs_both_permissions(kernel, model, folder):
    assert "transfer is not allowed" in models.place(kernel, "m", {"a": node()}).reason
    assert models.adopt(kernel, folder, name="m").redistributable
    models.adopt(kernel, folder, name="m", redistributable=False)
    placement = models.place(kernel, "m", {"a": node()}, allow_transfer=True)
    assert (placement.node, "not marked redistributable" in placement.reason) == (None, True)


@pytest.mark.slow
def test_real_advertisements_are_placed(cli, model, tmp_path):
    (tmp_path / "holder.json").write_text(cli("capabilities").stdout)
    (tmp_path / "empty.json").write_text(cli("capabilities", "--home", tmp_path / "new").stdout)
    place = "models", "place", "m", "--nodes", tmp_path / "empty.json"
    assert cli(*place, tmp_path / "holder.json").json["node"] == "holder"
    assert cli(*place, code=1).json["decision"] == "refuse"
    (tmp_path / "empty.json").write_text("[5]")
    assert "empty.json" in cli(*place, code=2).error["message"]
