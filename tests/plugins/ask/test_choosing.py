"""Which profile and model answer, if nobody says."""

import json
from contextlib import nullcontext

import pytest
from attrs import evolve
from hypothesis import given
from hypothesis import strategies as st

import inward
from inward import internalize
from inward_ask import collections, find_subject
from inward_ask._pipeline.thoughts import ThoughtFilter, without_thoughts
from support import plugin, profile
from support.weights import write_gguf


def engine(name, *known, order, **options):
    def bind(model, params):
        if model.name == f"not-for-{name}":
            raise internalize.ModelError(f"{name} cannot.", recovery="", code="E_UNSUPPORTED_MODEL")
        if unknown := params.keys() - set(known):
            raise inward.UsageError(f"{name} lacks {min(unknown)}.", recovery="")
        return {}

    runs = {"accepts": bool, "bind": bind, "load": nullcontext, "default_model": "small"}
    return profile(name, order=order, **runs, **options)


NATIVE, KV = engine("native", "bits", order=1), engine("kv", "dtype", order=2)


@pytest.fixture
def having(make_kernel):
    return lambda *profiles: make_kernel(plugin("engines", internalizer_profiles=profiles))


def chosen(kernel, **wishes):
    recipe = find_subject(kernel, **wishes).recipe
    return recipe.profile.name, recipe.model.name, recipe.params


def test_the_first_that_takes_the_model_and_the_parameters_answers(having, source):
    kernel = having(NATIVE, KV)
    assert chosen(kernel, source=source) == ("native", "small", {})
    assert chosen(kernel, source=source, params={"dtype": 1})[0] == "kv"
    assert chosen(kernel, source=source, model="not-for-native")[0] == "kv"
    with pytest.raises(inward.UsageError, match=r"native lacks tpo\.\nkv lacks tpo"):
        chosen(kernel, source=source, params={"tpo": 1})


def test_a_parameter_of_another_engine_gets_that_engines_default_model(having, source):
    kernel = having(evolve(NATIVE, default_model="quick"), KV)
    assert chosen(kernel, source=source)[:2] == ("native", "quick")
    assert chosen(kernel, source=source, params={"dtype": 1})[:2] == ("kv", "small")


def test_a_mistyped_parameter_fetches_no_second_model(make_kernel, source):
    fetched, profiles = [], [evolve(NATIVE, default_model="quick"), KV]
    resolver = inward.ModelResolver("noting", lambda name, *_: fetched.append(name))
    kernel = make_kernel(plugin("p", internalizer_profiles=profiles, model_resolvers=[resolver]))
    with pytest.raises(inward.UsageError, match=r"native lacks tpo\.\nkv lacks tpo"):
        chosen(kernel, source=source, params={"tpo": 1})
    assert fetched == ["quick"]


def test_one_with_a_gpu_goes_first(having, source):
    kernel = having(NATIVE, engine("kv", order=2, uses_gpu=lambda: True))
    assert chosen(kernel, source=source)[0] == "kv"


def test_a_collection_stays_with_the_default_of_its_day(having, source, home):
    collections.add(having(engine("other", order=3)), "early", source)
    kernel = having(NATIVE, KV, engine("other", order=3))
    collections.add(kernel, "late", source)
    released = {"schema_version": 1, "name": "released", "paths": [str(source)], "profile": None}
    (home / "collections" / "released.json").write_text(json.dumps(released))
    found = [chosen(kernel, collection=name)[0] for name in ("early", "late", "released")]
    assert found == ["other", "native", "kv"]
    assert chosen(having(NATIVE), collection="released")[0] == "native"


def test_the_default_models_parameters_go_only_where_they_fit(having, source, configure):
    configure('[ask]\nmodel = "large"\nparams = { bits = 4 }')
    kernel = having(NATIVE, KV)
    assert chosen(kernel, source=source) == ("native", "large", {"bits": 4})
    assert chosen(kernel, source=source, params={"bits": 8})[2] == {"bits": 8}
    assert chosen(kernel, source=source, profile="kv") == ("kv", "large", {})
    assert chosen(kernel, source=source, model="small")[2] == {}


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_one_command_sets_the_default_and_leaves_the_rest_of_the_config(
    cli, home, tmp_path, newline
):
    home.mkdir()
    before = f"# Mine{newline}[serve]{newline}port = 1  # low{newline}"
    (config := home / "config.toml").write_bytes(before.encode("utf-8-sig"))
    model = str(write_gguf(tmp_path / 'my "best".gguf'))
    cli("models", "default", "./nowhere", code=1)
    cli("models", "default", model, "--param=window=many", code=2)
    assert "[ask]" not in config.read_text()
    cli("models", "default", 'my "best".gguf', "--param=window=512", cwd=tmp_path)
    assert cli("models", "default").json == {"model": model, "params": {"window": 512}}
    assert config.read_bytes().decode().startswith(before)
    assert "granite-4.0-350m" in cli("models", "default", "--reset").json["model"]
    assert cli("models", "default").json["params"] == {}


@pytest.mark.parametrize(
    ("text", "answer"),
    [
        ("\n<think>Hm </think.</think>\n\nNine. <think>", "Nine. <think>"),
        ("<think>Hm, and on and on", ""),
        (" <thin", " <thin"),
        ("Use <think> tags.", "Use <think> tags."),
    ],
)
@given(cuts=st.lists(st.integers(0, 50)))
def test_thoughts_are_left_out_however_the_text_is_cut(text, answer, cuts):
    thoughts, places = ThoughtFilter(), [0, *sorted(cuts), len(text) + 50]
    shown = [thoughts.feed(text[a:b]) for a, b in zip(places, places[1:], strict=False)]  # noqa: RUF007
    assert "".join(shown) + thoughts.flush() == without_thoughts(text) == answer
