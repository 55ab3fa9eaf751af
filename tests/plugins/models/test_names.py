"""`quick` and `good`, and which model a home has as its default."""

import shutil

import pytest

import inward_models
from inward import internalize
from inward_models import DEFAULT_MODEL, home_default
from inward_models._names import GOOD, QUICK


@pytest.fixture(autouse=True)
def _downloaded(write_model, tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    for name in (QUICK, GOOD, DEFAULT_MODEL):
        repository = tmp_path / "hub" / f"models--{name.replace('/', '--')}"
        shutil.copytree(write_model(salt=name), repository / "snapshots" / ("c0" * 20))
        (repository / "refs").mkdir()
        (repository / "refs" / "main").write_text("c0" * 20)


def test_a_name_is_its_model_with_its_advice_under_any_other_name(kernel):
    good = internalize.resolve_model(kernel, "good")
    assert (good.name, good.advice.whole_passages) == (GOOD, 3)
    assert internalize.resolve_model(kernel, GOOD) == good
    assert inward_models.verify(kernel, "good").id == good.id
    inward_models.adopt(kernel, "good", name="mine")
    assert internalize.resolve_model(kernel, "mine").advice == good.advice
    assert internalize.resolve_model(kernel, DEFAULT_MODEL).advice is None


def test_only_a_model_of_the_same_name_comes_first(kernel, write_model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "quick").mkdir()
    assert internalize.resolve_model(kernel, "quick").name == QUICK
    own = write_model("good", salt="mine")
    assert internalize.resolve_model(kernel, "good").path == own


@pytest.mark.parametrize("name", [DEFAULT_MODEL, "mine"])
@pytest.mark.parametrize("is_released", [True, False])
def test_only_a_released_home_keeps_the_former_default(kernel, home, name, is_released):
    assert home_default(kernel) == QUICK
    inward_models.adopt(kernel, DEFAULT_MODEL, name=name)
    if is_released:
        (home / "models" / "default-is-quick").unlink()
    internalize.resolve_model(kernel, "quick")
    assert home_default(kernel) == (DEFAULT_MODEL if is_released else QUICK)
