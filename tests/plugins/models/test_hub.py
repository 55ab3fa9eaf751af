"""`ORG/REPO:TAG`, through the real client. No GGUF repository is needed to be reachable."""

import pytest

from inward_models._folders import tag_of, tagged
from support.hub import stand_in_hub
from support.weights import write_gguf

FILES = [
    "m-Q4_K_M.gguf",
    "m-UD-Q4_K_M.gguf",
    "m-IQ4_K_M.gguf",
    "m.f16.gguf",
    "m-bf16.gguf",
    "mmproj-m-f16.gguf",
    "Q8_0/m-Q8_0-00001-of-00002.gguf",
    "Q8_0/m-Q8_0-00002-of-00002.gguf",
    "a-Q2_K.gguf",
    "b-Q2_K.gguf",
]


@pytest.mark.parametrize(
    ("tag", "found"),
    [
        ("Q4_K_M", ["m-Q4_K_M.gguf"]),
        ("q4_k_m", ["m-Q4_K_M.gguf"]),
        ("UD-Q4_K_M", ["m-UD-Q4_K_M.gguf"]),
        ("F16", ["m.f16.gguf"]),
        ("Q8_0", ["Q8_0/m-Q8_0-00001-of-00002.gguf"]),
        ("Q2_K", ["a-Q2_K.gguf", "b-Q2_K.gguf"]),
        ("b-Q2_K.gguf", ["b-Q2_K.gguf"]),
        ("Q4_K", []),
    ],
)
def test_a_tag_names_the_file_that_ends_in_it(tag, found):
    assert tagged([*FILES, "Q4_K.md"], tag) == found


def test_every_file_can_be_named_by_the_tag_that_is_listed_for_it():
    assert all(name in tagged(FILES, tag_of(name)) for name in FILES[:5])


@pytest.fixture
def hub(tmp_path):
    files = {name: write_gguf(tmp_path / "file", name).read_bytes() for name in FILES}
    files["broken-Q3_K_S.gguf"] = b"Not Found"
    with stand_in_hub({"org/m-GGUF": files | {"README.md": b"Hello"}}) as hub:
        yield hub


@pytest.fixture
def choose(cli, hub):
    def run(name, code=0):
        flags = name, "--format=json"
        return cli("models", "default", *flags, env={"HF_ENDPOINT": hub.url}, code=code)

    return run


def test_only_that_file_is_downloaded_and_only_once(choose, hub, cli):
    for spelling in ("Q4_K_M", "Q4_K_M", "q4_k_m"):
        assert choose(f"org/m-GGUF:{spelling}").json["model"] == "org/m-GGUF:Q4_K_M"
    choose("org/m-GGUF:Q8_0")
    assert sorted(hub.fetched) == [*FILES[6:8], FILES[0]]
    found = [(m["name"], m["state"], len(m["files"])) for m in cli("models", "list").json]
    assert found == [("org/m-GGUF:Q4_K_M", "ready", 1), ("org/m-GGUF:Q8_0", "ready", 2)]


def test_a_cleared_cache_is_filled_again(choose, hub, tmp_path):
    choose("org/m-GGUF:F16")
    next((tmp_path / "hub").rglob("m.f16.gguf")).resolve().unlink()
    choose("org/m-GGUF:F16")
    assert hub.fetched == ["m.f16.gguf"] * 2


@pytest.mark.parametrize(
    ("name", "said"),
    [
        ("org/m-GGUF:Q9", "It has IQ4_K_M, Q2_K, Q3_K_S, Q4_K_M, Q8_0, UD-Q4_K_M, bf16, f16"),
        ("org/m-GGUF", "has no safetensors"),
        ("org/m-GGUF:Q2_K", "a-Q2_K.gguf, b-Q2_K.gguf"),
        ("org/m-GGUF:Q3_K_S", "is not a whole gguf file"),
        ("org/none:Q4_K_M", "There is no model"),
    ],
)
def test_what_names_no_one_model_is_refused_with_the_choices(choose, name, said):
    assert said in str(choose(name, code=1).error)
