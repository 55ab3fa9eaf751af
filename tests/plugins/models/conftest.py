import json

import pytest

import inward
import inward_external_tier
import inward_models
from inward.capabilities import advertise
from support.weights import write_safetensors


@pytest.fixture(autouse=True)
def _empty_stores(monkeypatch, tmp_path):
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setenv("OLLAMA_MODELS", str(tmp_path / "ollama"))


@pytest.fixture
def disks(tmp_path, configure):
    """The folder under which drives are mounted."""
    configure(f"[external-tier]\nroots = ['{tmp_path}/disks']")
    return tmp_path / "disks"


@pytest.fixture
def kernel(make_kernel, disks):
    return make_kernel(inward_models, inward_external_tier)


@pytest.fixture
def other_node(tmp_path):
    return inward.Kernel([inward_models], home=tmp_path / "other-home")


@pytest.fixture
def write_model(tmp_path):
    """The registry reads only the weights' headers, so the rest needs only the right names."""

    def write(folder="my model", *, salt=""):
        (folder := tmp_path / folder).mkdir(parents=True, exist_ok=True)
        shards = [f"model-0000{n}-of-00002.safetensors" for n in (1, 2)]
        for size, name in enumerate(shards, start=1):
            write_safetensors(folder / name, f"{name}{salt}", size=size * 1000)
        index = {"weight_map": dict(zip("ab", shards, strict=True))}
        (folder / "model.safetensors.index.json").write_text(json.dumps(index))
        for name in ("config.json", "tokenizer.json", "chat_template.jinja", "README.md"):
            (folder / name).write_text(name)
        return folder

    return write


@pytest.fixture
def folder(write_model):
    return write_model()


@pytest.fixture
def shard(folder):
    return folder / "model-00002-of-00002.safetensors"


@pytest.fixture
def adopted(kernel, folder):
    return inward_models.adopt(kernel, folder, name="m")


@pytest.fixture
def offered(kernel):
    """What the node advertises of its models, as (state, shards)."""
    present = lambda: (c for c in advertise(kernel) if c.id == "model.present")  # noqa: E731
    return lambda: [(c.state, c.attrs["shards"]) for c in present()]
