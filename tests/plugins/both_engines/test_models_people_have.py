"""Templates and accidents that real models come with, under each engine."""

import os
from pathlib import Path

import openai
import pytest

import inward
from inward import internalize
from inward.internalize import Options
from inward_ask import ask
from support import HANDBOOK
from support.serving import chat, serving, serving_process

pytestmark = [pytest.mark.slow, pytest.mark.parametrize("profile", ["llamacpp", "kv"])]

ALTERNATING = """{% for m in messages %}
{% if (m.role == 'user') != (loop.index0 is even) %}{{ raise_exception('Alternate!') }}{% endif %}
{% if 'forbidden' in m.content %}{{ raise_exception('Not that word!') }}{% endif %}
{{ m.content }}{% endfor %}"""
LISTS_ONLY = """{% for m in messages %}{% for part in m['content'] %}
{% if part['type'] == 'text' %}{{ part['text'] }}{% endif %}{% endfor %}{% endfor %}"""
THINKING = "{% for m in messages %}{{ m.content }}{% endfor %}Assistant: <think>"


@pytest.fixture
def model(models, tmp_path):
    return models.save_tiny_model(tmp_path / "m")


@pytest.fixture
def asked(kernel, source, model, profile):
    def run(template="", on_text=len, max_tokens=4):
        if template is None:
            Path(model, "chat_template.jinja").unlink()
        elif template:
            Path(model, "chat_template.jinja").write_text(template)
        wishes = {"model": model, "profile": profile, "options": Options(max_tokens=max_tokens)}
        return ask(kernel, "When?", source=source, on_text=on_text, **wishes)

    return run


def test_two_user_turns_in_a_row_are_one_and_a_refusal_unloads_nothing(
    kernel, source, model, profile
):
    Path(model, "chat_template.jinja").write_text(ALTERNATING)
    turns = [{"role": "user", "content": text} for text in ("One.", "Two?")]
    with serving(kernel, source, model=model, profile=profile) as server:
        merged = chat(server, *turns, max_tokens=4).choices[0].message
        assert merged == chat(server, "One.\n\nTwo?", max_tokens=4).choices[0].message
        with pytest.raises(openai.BadRequestError, match="Not that word!"):
            chat(server, "forbidden")
        health = server.client.get(server.url.replace("/v1", "/health"), cast_to=object)
        assert (health["models"], health["adapters"]) == (1, 1)


def test_a_template_for_lists_of_parts_gets_the_document(asked, source):
    source.write_text(HANDBOOK.read_text())
    assert asked(LISTS_ONLY).tokens_reused > 440


def test_a_template_that_drops_the_document_is_refused(asked):
    with pytest.raises(internalize.ModelError, match="drops or repeats the document"):
        asked("Assistant:")


def test_a_reasoning_model_is_asked_with_its_thoughts_closed(asked):
    opened, closed = asked(THINKING), asked(THINKING + "{{ '</think>\n\n' }}")
    assert opened.tokens_computed == pytest.approx(closed.tokens_computed, abs=1)
    assert opened.tokens_computed > asked(THINKING.replace("think", "other")).tokens_computed + 2


def test_a_model_without_a_template_is_asked_in_plain_text_and_says_so(asked):
    answer = asked(None)
    assert "has no chat template" in answer.warnings[0]
    assert answer.tokens_reused + answer.tokens_computed == 30, "ChatML would add 8"


def weights_in_use(model, profile, home):
    return Path(model, "model.safetensors") if profile == "kv" else next(home.rglob("weights.bin"))


def test_weights_that_are_overwritten_during_an_answer_end_it(asked, model, profile, home):
    def overwrite(text):
        pieces.append(text)
        with weights_in_use(model, profile, home).open("r+b") as file:
            file.seek(-9999, os.SEEK_END)
            file.write(bytes(9999))

    pieces = []
    with pytest.raises(inward.InwardError, match="changed while it was in use"):
        asked(on_text=overwrite)
    assert len(pieces) == 1


def test_weights_that_are_overwritten_during_a_build_leave_no_artifact(
    kernel, source, model, profile, home
):
    def touch(label, *_, **__):
        if label.startswith("Reading"):
            weights_in_use(model, profile, home).touch()

    with pytest.raises(inward.InwardError, match="changed while it was in use"):
        internalize.create(kernel, source, model=model, profile=profile, progress=touch)
    assert internalize.list_artifacts(kernel) == []


def test_weights_that_are_cut_during_an_answer_cost_only_that_answer(
    cli, source, model, profile, home
):
    with serving_process(cli, "--source", source, "--model", model, "--profile", profile) as server:
        expected = chat(server, "When?", max_tokens=4).choices
        whole = (weights := weights_in_use(model, profile, home)).read_bytes()
        stream = chat(server, "When?", max_tokens=900, stream=True)
        os.truncate(weights, 100)
        with pytest.raises(openai.APIError, match="changed while it was in use"):
            list(stream)
        weights.write_bytes(whole)
        assert chat(server, "When?", max_tokens=4).choices == expected
