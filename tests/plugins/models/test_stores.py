"""Stores that the real Hugging Face client and the real Ollama wrote."""

import os
import shutil
import subprocess
import sys

import pytest

import inward_models as models
from inward.internalize import ModelError, resolve_model
from support import ROOT, SMALL_MODEL, flip_byte
from support.stores import download

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def downloaded(tmp_path_factory):
    download(cache_dir=(cache := tmp_path_factory.mktemp("hub")))
    return cache


@pytest.fixture
def weights(downloaded, tmp_path):
    """The weights' link in a copy of the cache, at the place that the environment names."""
    shutil.copytree(downloaded, tmp_path / "hub", symlinks=True)
    yield next(tmp_path.glob("hub/models--*/snapshots/*/model.safetensors"))
    shutil.rmtree(tmp_path / "hub")


@pytest.fixture
def two_hops(weights, tmp_path):
    from huggingface_hub.utils._shared_blobs import publish_blob_to_shared_store

    blob = os.path.normpath(weights.parent / os.readlink(weights))
    if not os.path.islink(blob):
        size, cache = os.path.getsize(blob), tmp_path / "hub"
        publish_blob_to_shared_store(
            blob_path=blob, xet_hash="ab" * 32, cache_dir=cache, expected_size=size
        )
    assert weights.resolve().parents[1] == tmp_path / "hub" / "blobs"


@pytest.fixture
def store(ollama_store, tmp_path):
    yield shutil.copytree(ollama_store, tmp_path / "ollama")
    shutil.rmtree(tmp_path / "ollama")


def test_both_stores_are_discovered_and_adopted(kernel, weights, store):
    found = models.discover(kernel)
    expected = [(SMALL_MODEL, "safetensors", None), ("ollama:smol:latest", "gguf", None)]
    assert [(d.name, d.format, d.adopted_as) for d in found] == expected
    reports = [models.adopt(kernel, d.name) for d in found]
    assert [(r.state, r.size_bytes) for r in reports] == [("ready", d.size_bytes) for d in found]
    assert {"model.gguf", "params.json"} <= {file.path for file in reports[1].files}
    assert [d.adopted_as for d in models.discover(kernel)] == [d.name for d in found]
    for spelling in ("ollama:smol", "ollama:SMOL:latest", "ollama:library/smol"):
        assert resolve_model(kernel, spelling).path.read_bytes()[:4] == b"GGUF"
    with pytest.raises(ModelError, match="no model 'smol:7b'"):
        models.adopt(kernel, "ollama:smol:7b")


def test_every_layout_of_the_cache_gives_one_id(kernel, weights, request, tmp_path, monkeypatch):
    ids = {models.adopt(kernel, SMALL_MODEL).id}
    request.getfixturevalue("two_hops")
    assert models.verify(kernel, SMALL_MODEL).state == "ready"
    ids.add(models.adopt(kernel, weights.parent, name="two hops").id)

    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "hub" / "no links"))
    program = [sys.executable, "-c", "from support.stores import download; download()"]
    subprocess.run(
        program, cwd=ROOT / "tests", env=os.environ | {"HF_HUB_DISABLE_SYMLINKS": "1"}, check=True
    )
    unlinked = models.adopt(kernel, SMALL_MODEL, name="no links")
    assert not (unlinked.root / weights.name).is_symlink()
    assert ids == {unlinked.id}


def test_a_blob_that_was_wrong_before_adoption_is_never_signed(kernel, weights, two_hops, store):
    flip_byte(weights)
    for blob in store.glob("blobs/*"):
        flip_byte(blob)
    for name in (SMALL_MODEL, "ollama:smol:latest"):
        with pytest.raises(ModelError, match="but its store names it"):
            models.adopt(kernel, name)
    assert models.list_models(kernel) == []


def test_a_link_out_of_the_cache_is_refused_and_a_bad_model_hides_no_other(
    kernel, weights, store, tmp_path
):
    weights.unlink()
    weights.symlink_to(tmp_path / "elsewhere")
    (store / "manifests/registry.ollama.ai/library/smol/torn").write_text("{")
    problems = {d.name: d.problem for d in models.discover(kernel)}
    assert "leads out of the model's folder: model.safetensors" in problems[SMALL_MODEL]
    assert "is damaged" in problems["ollama:smol:torn"]
    assert problems["ollama:smol:latest"] is None


def test_an_ollama_model_is_imported_at_another_nodes_store(
    kernel, other_node, store, ollama_store
):
    made = models.adopt(kernel, "ollama:smol")
    models.trust(other_node, made.signer)
    report = models.import_model(other_node, models.export(kernel, made.name), ollama_store)
    assert (report.state, report.id) == ("ready", made.id)
