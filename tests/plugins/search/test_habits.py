"""An embedding model is used as its own files say."""

import json

import numpy as np
import pytest
from safetensors.numpy import save_file

import inward
from inward.internalize import ModelError, resolve_model
from inward_ask.retrieval import search
from inward_search._habits import habits_of
from inward_search._settings import DEFAULT_EMBEDDER
from support.folders import write

STATES = np.array([[3, 4], [1, 0], [2, -4]], np.float32)


def habits(folder, name="model", **files):
    spelled = {f"{key.replace('_in_', '/')}.json": json.dumps(v) for key, v in files.items()}
    return habits_of(inward.Model(name, path=write(folder, spelled)), name)


def modules(*kinds):
    return [
        {"path": f"{n}_{kind}", "type": f"sentence_transformers.models.{kind}"}
        for n, kind in enumerate(kinds, start=1)
    ]


@pytest.mark.parametrize(
    ("config", "expected"),
    [
        ({"pooling_mode_cls_token": True, "pooling_mode_mean_tokens": False}, [0.6, 0.8]),
        ({"pooling_mode_mean_tokens": True}, [1, 0]),
        ({"pooling_mode": "lasttoken"}, [2 / 20**0.5, -4 / 20**0.5]),
        (
            {"pooling_mode_mean_tokens": True, "pooling_mode_cls_token": True},
            np.array([3, 4, 2, 0]) / 29**0.5,
        ),
    ],
)
def test_the_pooling_is_that_of_the_files_whatever_the_name(tmp_path, config, expected):
    own = habits(tmp_path, "bge-small", **{"1_Pooling_in_config": config})
    assert own.vector_of(STATES) == pytest.approx(expected)


def test_the_prefixes_are_those_of_the_files_or_else_of_the_name(tmp_path):
    assert (habits(tmp_path, "e5-base").query_prefix, habits(tmp_path).mark) == ("query: ", "")
    prompts = {"prompts": {"query": "Find: ", "document": ""}}
    own = habits(tmp_path, "e5-base", config_sentence_transformers=prompts)
    assert (own.query_prefix, own.text_prefix, bool(own.mark)) == ("Find: ", "", True)


def test_a_dense_module_is_applied(tmp_path):
    (tmp_path / "2_Dense").mkdir()
    layer = {
        "linear.weight": np.float32([[0, 1], [1, 0], [0, 0]]),
        "linear.bias": np.float32([0, 0, 2]),
    }
    save_file(layer, tmp_path / "2_Dense" / "model.safetensors")
    own = habits(tmp_path, modules=modules("Pooling", "Dense", "Normalize"))
    assert own.vector_of(STATES) == pytest.approx([0, 0.5**0.5, 0.5**0.5])


@pytest.mark.parametrize("listed", [modules("LSTM"), modules("Dense"), {"not": "a list"}])
def test_what_cannot_be_followed_is_refused(tmp_path, listed):
    with pytest.raises(ModelError, match="cannot be followed"):
        habits(tmp_path, modules=listed)


@pytest.mark.slow
def test_a_changed_pooling_gets_new_vectors(with_search, tmp_path):
    original, copy = resolve_model(with_search(), DEFAULT_EMBEDDER).path, tmp_path / "e5"
    copy.mkdir()
    for name in ("config.json", "tokenizer.json", "model.safetensors"):
        (copy / name).write_bytes((original / name).read_bytes())
    docs = write(
        tmp_path / "pooled", {"a.txt": "Automobiles are left in the yard.", "b.txt": "Tea."}
    )
    kernel = with_search(embedder=str(copy))
    for flag in ("mean_tokens", "cls_token"):
        write(copy, {"1_Pooling/config.json": json.dumps({f"pooling_mode_{flag}": True})})
        assert search(kernel, "car park", source=docs).passages[0].path.endswith("a.txt")
    assert len([p for p in kernel.home.rglob("*.vectors") if "pooled" in str(p)]) == 2
